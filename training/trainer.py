"""One optimiser step, and the state that a checkpoint must hold to repeat the next one exactly."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import torch
from timm.utils import ModelEmaV3
from torch.nn.modules.batchnorm import _BatchNorm

from facesift.models.network import Network
from facesift.training import distributed
from facesift.training.errors import TrainingError
from facesift.training.recipe import Batch, Objective, Recipe, sample_rng


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """What a recipe's `precision` means on this device."""
    if precision != "auto":
        return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def rate_factor(recipe: Recipe, step: int, steps: int) -> float:
    """The learning rate of a step, counted from 0, over the recipe's."""
    if step < recipe.warmup_steps:
        return (step + 1) / recipe.warmup_steps
    if recipe.schedule == "constant":
        return 1.0
    return (
        1 + math.cos(math.pi * (step - recipe.warmup_steps) / (steps - recipe.warmup_steps))
    ) / 2


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    best_auc: float | None = None
    stale: int = 0
    """Validations since the best one."""

    def note(self, auc: float) -> bool:
        """Takes a validation's result, and says whether these are the weights to keep."""
        self.stale = 0 if self.best_auc is None or auc > self.best_auc else self.stale + 1
        self.best_auc = max(auc, self.best_auc or 0)
        return auc == self.best_auc


class Trainer:
    def __init__(self, recipe: Recipe, objective: Objective, device: torch.device) -> None:
        assert recipe.steps is not None
        self.recipe, self.steps, self.device = recipe, recipe.steps, device
        self.objective = objective.to(device).train()
        self.position = Position()
        self.average = (
            ModelEmaV3(objective.network, recipe.ema, use_warmup=True) if recipe.ema else None
        )
        self.optimiser = objective.optimiser(recipe.learning_rate, recipe.weight_decay)
        groups = self.optimiser.param_groups
        self._rates = [group["lr"] for group in groups]
        self._starts = [group.pop("from_step", 0) for group in groups]
        dtype = compute_dtype(recipe.precision, device)
        self.autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
        self.scaler = torch.GradScaler(device.type, enabled=dtype == torch.float16)
        self._forward, self._sharing = distributed.parallelise(objective, device)
        norms = (module for module in objective.modules() if isinstance(module, _BatchNorm))
        self._momenta = {norm: norm.momentum for norm in norms if norm.momentum}

    @property
    def network(self) -> Network:
        """The weights to validate and to bundle."""
        return self.average.module if self.average else self.objective.network

    @property
    def in_last_stage(self) -> bool:
        """Whether every group of parameters has been trained for a step."""
        return self.position.step > max(self._starts)

    def step(self, batch: Batch) -> dict[str, float]:
        """Takes one step, and returns the losses over the whole batch and the learning rate."""
        step = self.position.step
        chance = sample_rng(self.recipe.seed, step).integers(2**62)
        torch.manual_seed(int(chance) + distributed.rank())
        for norm, momentum in self._momenta.items():
            # A plain mean at first, or a short run would be served with the statistics of no data.
            norm.momentum = max(momentum, 1 / (step + 1))
        batch = {name: value.to(self.device, non_blocking=True) for name, value in batch.items()}
        with self.autocast, self._sharing:
            terms = self._forward(batch)
        loss = torch.stack([term.float() for term in terms.values() if term.requires_grad]).sum()
        self.scaler.scale(loss).backward()

        terms = {"loss": loss, **terms}
        values = torch.stack([term.detach().float() for term in terms.values()])
        figures = dict(zip(terms, distributed.mean_over_processes(values).tolist(), strict=True))
        if not math.isfinite(figures["loss"]):
            raise TrainingError(
                f"the loss is {figures['loss']} at step {step + 1}; "
                "lower learning_rate, or set precision to fp32"
            )

        factor = rate_factor(self.recipe, step, self.steps)
        groups = self.optimiser.param_groups
        for group, rate, start in zip(groups, self._rates, self._starts, strict=True):
            group["lr"] = rate * factor
            if step < start:
                for parameter in group["params"]:
                    parameter.grad = None
        if self.recipe.clip_norm:
            self.scaler.unscale_(self.optimiser)
            torch.nn.utils.clip_grad_norm_(self.objective.parameters(), self.recipe.clip_norm)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        self.position.step += 1
        if self.average:
            self.average.update(self.objective.network, self.position.step)
        return figures | {"learning_rate": self.recipe.learning_rate * factor}

    def _parts(self) -> dict[str, Any]:
        parts = {"objective": self.objective, "optimiser": self.optimiser, "scaler": self.scaler}
        return parts | ({"average": self.average} if self.average else {})

    def state_dict(self) -> dict[str, Any]:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        return state | {"position": asdict(self.position)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.position = Position(**state["position"])
