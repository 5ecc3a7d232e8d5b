"""The two recipes that make the default model from real faces alone."""

from typing import Self

from pydantic import Field
from torch.utils.data import Dataset

from facesift.models.network import SHARED_BACKBONE, Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop
from facesift.training.errors import TrainingError
from facesift.training.prepared import REAL, Track
from facesift.training.recipe import Batch, Objective, Recipe
from facesift.training.stages import Staged
from facesift.training.synthesis.canvas import TEMPLATE
from facesift.training.synthesis.forge import TRACES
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

    trunk_rate: float = Field(1.4e-4, gt=0, description="Learning rate of the trunk's last block.")
    second_views: float = Field(0.1, ge=0, le=1, description="Samples that get a second view.")
    alpha: float = Field(5, ge=0, description="Weight of CORE's consistency loss.")

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return _pairs(self, tracks, frames=1, views=2 if self.second_views else 1)

    def objective(self, network: Network) -> Objective:
        return CoreOnPairs(
            network,
            trunk_rate=self.trunk_rate,
            second_views=self.second_views,
            alpha=self.alpha,
        )


class OpenCdNet(Staged):
    """Adds CD-Net to the bundle in `init`. A sample is a real triplet and its forgery."""

    def adapted(self, tracks: list[Track]) -> Self:
        """CORE stays frozen, so its crop and its outputs must be those that it was trained with."""
        parent = self.parent()
        core = parent.manifest.architecture if parent else None
        if not (core and core.core and core.backbone == SHARED_BACKBONE):
            raise TrainingError(
                f"open-cdnet adds to a trained CORE on {SHARED_BACKBONE}: pass its bundle as --init"
            )
        own = self.architecture
        both = core.model_copy(update={"cdnet": own.cdnet, "frames": own.frames})
        return self.model_copy(update={"architecture": both})

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return _pairs(self, tracks, self.architecture.frames, views=1)

    def objective(self, network: Network) -> Objective:
        return CdNetOnPairs(network, self)


_ARCHITECTURE = Architecture(
    backbone=SHARED_BACKBONE,
    crop=Crop(size=168, template=TEMPLATE),
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    core=True,
    families=len(TRACES),
)
OPEN_CORE = OpenCore(
    name="open-core",
    architecture=_ARCHITECTURE,
    batch_size=24,
    steps=5000,
    learning_rate=1e-3,
    warmup_steps=40,
    schedule="cosine",
    clip_norm=1,
    checkpoint_every=100,
)
OPEN_CDNET = OpenCdNet(
    name="open-cdnet",
    architecture=_ARCHITECTURE.model_copy(update={"cdnet": CdNetSpec(tau=8)}),
    pretrained=False,
    compact=True,
    seed=3408,
    batch_size=8,
    steps=200,
    learning_rate=2e-3,
    weight_decay=0.05,
    warmup_steps=20,
    schedule="cosine",
    clip_norm=1,
    checkpoint_every=100,
)
RECIPES = (OPEN_CORE, OPEN_CDNET)
