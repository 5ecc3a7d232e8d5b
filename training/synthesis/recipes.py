"""The three recipes that make the default model from real faces alone."""

from pathlib import Path
from typing import Self

from pydantic import Field
from torch.utils.data import Dataset

from facesift.models.network import SHARED_BACKBONE, Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop
from facesift.training.errors import TrainingError
from facesift.training.prepared import REAL, Face, Track
from facesift.training.recipe import Batch, Objective, Recipe
from facesift.training.stages import Staged
from facesift.training.synthesis.bursts import Bursts
from facesift.training.synthesis.canvas import TEMPLATE
from facesift.training.synthesis.cast import Cast
from facesift.training.synthesis.forge import TRACES
from facesift.training.synthesis.objectives import CdNetOnPairs, CoreOnPairs, MotionOnBursts
from facesift.training.synthesis.pairs import Pairs
from facesift.training.synthesis.redraws import Autoencoder, Redraws


def _reals(recipe: Recipe, tracks: list[Track]) -> list[Face]:
    if any(track.label != REAL for track in tracks):
        raise TrainingError(
            f"this recipe makes its own forgeries, and would ignore yours: give {recipe.name} "
            "real faces alone, or use the recipe `finetune`"
        )
    return [face for track in tracks for face in track.faces]


class OnPairs(Recipe):
    autoencoder: bool | Path = Field(
        True, description="The network that redraws faces: by name, from a folder, or none."
    )
    redraws: int = Field(1800, gt=0, description="Faces that it redraws, which are kept in memory.")

    def pairs(self, tracks: list[Track], frames: int, views: int) -> Pairs:
        reals = _reals(self, tracks)
        folder = self.autoencoder if isinstance(self.autoencoder, Path) else None
        autoencoder = Autoencoder(folder) if self.autoencoder else None
        cast = Cast(reals)
        redraws = Redraws(cast, autoencoder, self.redraws) if autoencoder else None
        return Pairs(cast, self.architecture.crop, frames, views, self.seed, redraws)


class OpenCore(OnPairs):
    """The trunk and CORE. A sample is a real face and its forgery."""

    trunk_rate: float = Field(1.4e-4, gt=0, description="Learning rate of the trunk's last block.")
    second_views: float = Field(0.1, ge=0, le=1, description="Samples that get a second view.")
    alpha: float = Field(5, ge=0, description="Weight of CORE's consistency loss.")

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return self.pairs(tracks, frames=1, views=2 if self.second_views else 1)

    def objective(self, network: Network) -> Objective:
        return CoreOnPairs(
            network,
            trunk_rate=self.trunk_rate,
            second_views=self.second_views,
            alpha=self.alpha,
        )


class OpenCdNet(OnPairs, Staged):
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
        return self.pairs(tracks, self.architecture.frames, views=1)

    def objective(self, network: Network) -> Objective:
        return CdNetOnPairs(network, self)


class OpenMotion(Recipe):
    """Adds a motion stream to the bundle in `init`. A sample is a real burst and its forgery."""

    takes: int = Field(5000, gt=0, description="Moving faces that are made, and kept in memory.")

    def adapted(self, tracks: list[Track]) -> Self:
        parent = self.parent()
        held = parent.manifest.architecture if parent else None
        if not (held and held.cdnet and held.crop.template == TEMPLATE):
            raise TrainingError(
                "open-motion adds to a trained CD-Net with the default model's alignment: "
                "pass its bundle as --init"
            )
        cdnet = held.cdnet.model_copy(update={"motion": self.architecture.motion})
        return self.model_copy(update={"architecture": held.model_copy(update={"cdnet": cdnet})})

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return Bursts(_reals(self, tracks), self.architecture.crop, self.takes, self.seed)

    def objective(self, network: Network) -> Objective:
        return MotionOnBursts(network)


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
    batch_size=32,
    steps=4000,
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
OPEN_MOTION = OpenMotion(
    name="open-motion",
    architecture=_ARCHITECTURE.model_copy(update={"cdnet": CdNetSpec(motion=12)}),
    pretrained=False,
    compact=True,
    seed=3410,
    batch_size=48,
    steps=800,
    learning_rate=4e-3,
    weight_decay=0.05,
    warmup_steps=60,
    schedule="cosine",
    checkpoint_every=200,
    # Each loader process would make every take again.
    workers=0,
)
RECIPES = (OPEN_CORE, OPEN_CDNET, OPEN_MOTION)
