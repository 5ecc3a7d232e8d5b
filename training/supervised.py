"""Training on labelled faces, as both papers do it."""

import logging
import math
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, model_validator
from torch import Tensor
from torch.utils.data import Dataset

from facesift.models.core import fake_logit
from facesift.models.crop import Image
from facesift.models.network import Network
from facesift.training import augment, losses, rfm
from facesift.training.errors import TrainingError
from facesift.training.overrides import override
from facesift.training.prepared import FAKE, REAL, Track
from facesift.training.recipe import Batch, Objective, sample_rng
from facesift.training.stages import Staged
from facesift.training.synthesis.canvas import TEMPLATE
from facesift.training.synthesis.cast import Cast
from facesift.training.synthesis.pairs import Pairs

log = logging.getLogger(__name__)


class Supervised(Staged):
    """CORE, CD-Net or both, on real and fake faces. Given only real ones, it forges the rest."""

    augmentation: augment.Augmentation = "raaug"
    penalty: losses.Penalty = Field("cosine", description="How CORE compares two views.")
    alpha: float = Field(2, ge=0, description="Weight of CORE's consistency loss.")
    class_weights: tuple[PositiveFloat, PositiveFloat] = Field(
        (1, 1), description="Of real and of fake faces, in the cross-entropy."
    )
    balance: bool = Field(
        True, description="Draw both classes, and a class's videos, equally often; else every face."
    )

    @model_validator(mode="after")
    def _feeds_batch_norm(self) -> Self:
        if self.batch_size < 2:
            raise ValueError("batch_size must be at least 2")
        return self

    @property
    def clip_frames(self) -> int:
        """CORE sees each frame alone, so without CD-Net a sample is one face."""
        architecture = self.architecture
        sees_time = architecture.cdnet is not None or architecture.backbone.startswith("slowfast")
        return architecture.frames if sees_time else 1

    def adapted(self, tracks: list[Track]) -> Self:
        """Synthesis works on an aligned canvas, and serving must crop as training did."""
        if any(track.label == FAKE for track in tracks):
            return self
        log.info("the training split has no forgeries: they are synthesised, on aligned crops")
        template = self.architecture.crop.template
        if template and math.dist(*template[:2]) >= math.dist(*TEMPLATE[:2]):
            return self
        return override(self, {"architecture": {"crop": {"template": TEMPLATE}}})

    def epoch_samples(self, tracks: list[Track]) -> float:
        return sum(max(len(track.faces) / self.clip_frames, 1) for track in tracks)

    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        return LabelledClips(self, tracks)

    def objective(self, network: Network) -> Objective:
        return PaperObjective(self, network)


class LabelledClips(Dataset[Batch]):
    """Samples of `faces`, [views, frames, size, size, 3], `label`, and a seed for each view."""

    def __init__(self, recipe: Supervised, tracks: list[Track]) -> None:
        self.recipe = recipe
        self.tracks = [[t for t in tracks if t.label == label] for label in (REAL, FAKE)]
        if not self.tracks[REAL]:
            raise TrainingError("the training split has no real face; add real videos")
        self.ends = [np.cumsum([self._weight(track) for track in side]) for side in self.tracks]
        if self.tracks[FAKE] and not recipe.balance:
            real, fake = (ends[-1] for ends in self.ends)
        else:
            # The mix in which the class weights make both classes count alike.
            fake, real = recipe.class_weights
        self.fake_share = fake / (real + fake)
        self.synthesis = None
        if not self.tracks[FAKE]:
            faces = [face for track in tracks for face in track.faces]
            crop, frames = recipe.architecture.crop, recipe.clip_frames
            self.synthesis = Pairs(Cast(faces), crop, frames, views=1, seed=recipe.seed)

    def _weight(self, track: Track) -> int:
        return 1 if self.recipe.balance else len(track.faces)

    def _draw(self, label: int, rng: np.random.Generator) -> Track:
        ends = self.ends[label]
        return self.tracks[label][np.searchsorted(ends, rng.integers(ends[-1]), side="right")]

    def _clip(self, label: int, rng: np.random.Generator) -> Image:
        crop, frames = self.recipe.architecture.crop, self.recipe.clip_frames
        return np.stack([face.crop(crop) for face in self._draw(label, rng).clip(rng, frames)])

    def __getitem__(self, index: int) -> Batch:
        recipe, rng = self.recipe, sample_rng(self.recipe.seed, index)
        label = FAKE if rng.random() < self.fake_share else REAL
        if self.synthesis is None:
            clip = self._clip(label, rng)
        else:
            # Real clips come from there too, so that only the forgery tells the classes apart.
            clip = self.synthesis[int(rng.integers(2**62))]["faces"][label, 0].numpy()
        count = 2 if recipe.architecture.core else 1
        views = [augment.view(clip, recipe.augmentation, rng) for _ in range(count)]
        return {
            "faces": torch.from_numpy(np.stack(views)),
            "label": torch.tensor(label),
            "seeds": torch.from_numpy(rng.integers(2**62, size=count)),
        }


class PaperObjective(Objective):
    """CORE's equation 5, plus CD-Net's cross-entropy on its equation 6."""

    def __init__(self, recipe: Supervised, network: Network) -> None:
        super().__init__(network)
        self.recipe = recipe

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        recipe, network, labels = self.recipe, self.network, batch["label"]
        faces = batch["faces"].flatten(0, 1)
        if recipe.augmentation == "rfm":
            faces = rfm.erase(faces, rfm.attention(network, faces), batch["seeds"].flatten())
        shared = network.shared(faces)
        terms = {}
        if network.core is not None:
            views = network.core.represent(shared).unflatten(0, (len(labels), 2))
            logits = fake_logit(network.core.classifier(views).float())
            terms["core"] = losses.classification(logits, labels, recipe.class_weights)
            distance = losses.consistency(views[:, 0], views[:, 1], recipe.penalty)
            terms["consistency"] = recipe.alpha * distance
        if network.cdnet is not None:
            logits = fake_logit(network.cdnet(network.normalise(faces), shared).float())
            terms["cdnet"] = losses.classification(logits, labels, recipe.class_weights)
        return terms

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self.recipe.stages(self.network)
