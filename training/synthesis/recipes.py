"""The two recipes that make the default model from real faces alone."""

from pydantic import Field
from torch.utils.data import Dataset

from facesift.models.network import SHARED_BACKBONE, Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop
from facesift.training.errors import TrainingError
from facesift.training.prepared import REAL, Track
from facesift.training.recipe import Batch, Objective, Recipe
from facesift.training.synthesis.canvas import TEMPLATE
from facesift.training.synthesis.forge import Family
from facesift.training.synthesis.objectives import CdNetOnPairs, CoreOnPairs
from facesift.training.synthesis.pairs import Pairs


def _pairs(recipe: Recipe, tracks: list[Track], frames: int, views: int) -> Pairs:
    if any(track.label != REAL for track in tracks):
        raise TrainingError(
            f"this recipe makes its own forgeries, and would ignore yours: give {recipe.name} "
            "real faces alone, or use the recipe `finetune`"
        )
    faces = [face for track in tracks for face in track.faces]
    return Pairs(faces, recipe.architecture.crop, frames, views, recipe.seed)


class OpenCore(Recipe):
    """The trunk and CORE. A sample is a real face and its forgery."""

    trunk_rate: float = Field(1.6e-4, gt=0, description="Learning rate of the trunk's last block.")
    patch_share: float = Field(0.55, gt=0, le=1, description="The patches that a step looks at.")
    second_views: float = Field(0.15, ge=0, le=1, description="Samples that get a second view.")
    alpha: float = Field(5, ge=0, description="Weight of CORE's consistency loss.")

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return _pairs(self, tracks, frames=1, views=2 if self.second_views else 1)

    def objective(self, network: Network) -> Objective:
        return CoreOnPairs(
            network,
            trunk_rate=self.trunk_rate,
            patch_share=self.patch_share,
            second_views=self.second_views,
            alpha=self.alpha,
        )


class OpenCdNet(Recipe):
    """Adds CD-Net to the bundle in `init`. A sample is a real triplet and its forgery."""

    first_stage: float = Field(
        0.5, ge=0, lt=1, description="The share of the steps for which the IDM stays frozen."
    )

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return _pairs(self, tracks, self.architecture.frames, views=1)

    def objective(self, network: Network) -> Objective:
        if self.init is None:
            raise TrainingError("open-cdnet adds to a trained CORE: pass its bundle as --init")
        assert self.steps is not None
        return CdNetOnPairs(network, int(self.first_stage * self.steps))


_ARCHITECTURE = Architecture(
    backbone=SHARED_BACKBONE,
    crop=Crop(size=168, template=TEMPLATE),
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    core=True,
    families=len(Family) - 1,
)
OPEN_CORE = OpenCore(
    name="open-core",
    architecture=_ARCHITECTURE,
    batch_size=20,
    steps=2850,
    learning_rate=1e-3,
    warmup_steps=40,
    schedule="cosine",
    clip_norm=1,
    checkpoint_every=50,
)
OPEN_CDNET = OpenCdNet(
    name="open-cdnet",
    architecture=_ARCHITECTURE.model_copy(update={"cdnet": CdNetSpec(tau=8)}),
    pretrained=False,
    compact=True,
    seed=3408,
    batch_size=8,
    steps=400,
    learning_rate=2e-3,
    weight_decay=0.05,
    warmup_steps=20,
    schedule="cosine",
    clip_norm=1,
    checkpoint_every=100,
)
RECIPES = (OPEN_CORE, OPEN_CDNET)
