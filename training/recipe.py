"""What every recipe is: typed settings, and the dataset and objective that `fit` runs."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from torch.utils.data import Dataset

from facesift.models.bundle import Bundle
from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, Spec
from facesift.training.prepared import Track

Batch = dict[str, Tensor]


def sample_rng(seed: int, index: int) -> np.random.Generator:
    """The only source of chance for sample `index`, whichever process draws it, and whenever."""
    return np.random.default_rng([seed, index])


class Objective(nn.Module):
    """Maps a batch to named losses. Only `network` goes into the bundle."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Values that carry a gradient are summed into the loss; the others are only logged."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The optimiser's groups. Beside `lr` and `weight_decay`, which default to the recipe's,
        a group may have `from_step`, before which it stays frozen."""
        return [{"params": [p for p in self.parameters() if p.requires_grad]}]

    def optimiser(self, learning_rate: float, weight_decay: float) -> Optimizer:
        """Called once the objective is on its device. The trainer schedules each group's rate."""
        groups = self.parameter_groups()
        return AdamW(groups, lr=learning_rate, weight_decay=weight_decay, fused=True)


class Recipe(Spec):
    """The settings of a run. `--set` and TOML files override any field."""

    name: str = Field(description="The bundle's name.")
    version: str = Field("1", description="The bundle's version.")
    licence: str = Field("", description="The terms of the weights, recorded in the bundle.")
    compact: bool = Field(False, description="Store the bundle's large tensors as int8.")
    architecture: Architecture
    pretrained: bool | Path = Field(
        True, description="The backbone's first weights: by name, from a file, or random."
    )
    init: Literal["default"] | Path | None = Field(
        None, union_mode="left_to_right", description="A bundle to start from."
    )
    seed: int = Field(3407, ge=0)

    batch_size: int = Field(32, gt=0, description="Samples in a step, over all processes.")
    epochs: float = Field(30, gt=0, description="Passes over the training faces.")
    steps: int | None = Field(None, gt=0, description="Optimiser steps; replaces `epochs`.")
    learning_rate: float = Field(2e-4, gt=0)
    weight_decay: float = Field(0, ge=0, description="AdamW's; at 0 the optimiser is Adam.")
    warmup_steps: int = Field(0, ge=0)
    schedule: Literal["constant", "cosine"] = "constant"
    clip_norm: float | None = Field(None, gt=0, description="Limit on the gradient's norm.")
    ema: float | None = Field(
        None, gt=0, lt=1, description="Decay of a moving average of the weights, which is bundled."
    )
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        "auto", description="`auto` is bf16 on hardware that has it, else fp16 on a GPU, else fp32."
    )

    validate_every: int | None = Field(None, gt=0, description="In steps. Unset: each epoch.")
    patience: int | None = Field(
        None,
        gt=0,
        description="Keep the best weights; stop after so many validations without gain.",
    )
    checkpoint_every: int = Field(500, gt=0, description="In steps.")
    workers: int | None = Field(
        None, ge=0, description="Loader processes. Unset: one for each spare core, up to 8."
    )

    @abstractmethod
    def dataset(self, tracks: list[Track]) -> Dataset[Batch]:
        """An endless dataset, in which sample `i` depends only on `sample_rng(self.seed, i)`."""

    @abstractmethod
    def objective(self, network: Network) -> Objective:
        """The losses to minimise. `self.steps` is set by the time that this is called."""

    def parent(self) -> Bundle | None:
        """The bundle that `init` names."""
        return Bundle.open(None if self.init == "default" else self.init) if self.init else None

    def adapted(self, tracks: list[Track]) -> Self:
        """The recipe with any change that these training tracks call for."""
        return self

    def epoch_samples(self, tracks: list[Track]) -> float:
        """How many samples make one pass over the faces."""
        return sum(max(len(track.faces) / self.architecture.frames, 1) for track in tracks)
