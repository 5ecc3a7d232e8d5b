"""The papers' losses, averaged over the batch as CORE's own code does."""

from typing import Literal

from torch import Tensor
from torch.nn import functional

from facesift.training.distributed import mean_over_processes

Penalty = Literal["cosine", "l1", "l2"]


def consistency(first: Tensor, second: Tensor, penalty: Penalty = "cosine") -> Tensor:
    """CORE's equations 1 and 2, for two views' representations, [..., channels]."""
    first, second = first.float(), second.float()
    if penalty == "l1":
        return functional.l1_loss(first, second)
    if penalty == "l2":
        return functional.mse_loss(first, second)
    return (1 - functional.cosine_similarity(first, second, dim=-1)).square().mean()


def classification(fake_logits: Tensor, labels: Tensor, weights: tuple[float, float]) -> Tensor:
    """CORE's equations 3 and 4: cross-entropy of [samples, ...], as a mean weighted by class."""
    logits = fake_logits.float().reshape(len(labels), -1)
    targets = labels[:, None].expand_as(logits).float()
    each = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    weight = logits.new_tensor(weights)[labels]
    # Over the whole batch, as one process may hold more of a class than another.
    return (each.mean(dim=1) * weight).mean() / mean_over_processes(weight.mean())
