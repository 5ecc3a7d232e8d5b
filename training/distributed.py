"""Several processes under torchrun, acting as one process with the whole batch."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
import torch.distributed as dist
from timm.layers import convert_sync_batchnorm
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel
from torch.overrides import TorchFunctionMode


def best_device() -> torch.device:
    """This process's GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Joins the other processes, if torchrun started any."""
    if not dist.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    return int(os.environ["RANK"]) if dist.is_torchelastic_launched() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def local_size() -> int:
    """How many of the processes share this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def gather[T](items: list[T]) -> list[T]:
    """Every process's items, in order of rank."""
    if world_size() == 1:
        return items
    parts: list[Any] = [None] * world_size()
    dist.all_gather_object(parts, items)
    return [item for part in parts for item in part]


class _Mean(torch.autograd.Function):
    """The mean over processes, whose gradient is the mean of their gradients."""

    @staticmethod
    def forward(ctx: Any, value: Tensor) -> Tensor:
        total = value.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total / world_size()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _Mean.forward(ctx, gradients[0])


def mean_over_processes(value: Tensor) -> Tensor:
    return _Mean.apply(value) if world_size() > 1 else value


def _shared_batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    if not training:
        return functional.batch_norm(x, running_mean, running_var, weight, bias, eps=eps)
    values = x.float().movedim(1, -1)
    axes = tuple(range(x.dim() - 1))
    mean = mean_over_processes(values.mean(axes))
    variance = mean_over_processes((values - mean).square().mean(axes))
    count = x.numel() // x.shape[1] * world_size()
    running_mean.lerp_(mean.detach(), momentum)
    running_var.lerp_(variance.detach() * count / (count - 1), momentum)
    values = (values - mean) * (variance + eps).rsqrt()
    if weight is not None and bias is not None:
        values = values * weight + bias
    return values.movedim(-1, 1).to(x.dtype)


class _SharedBatchNorm(TorchFunctionMode):
    """Batch statistics over all processes on the CPU, where `nn.SyncBatchNorm` does not run."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        chosen = _shared_batch_norm if func is functional.batch_norm else func
        return chosen(*args, **(kwargs or {}))


def parallelise(
    module: nn.Module, device: torch.device
) -> tuple[nn.Module, AbstractContextManager[Any]]:
    """The module to call, and the context to call it in, to share gradients and batch norms."""
    if world_size() == 1:
        return module, nullcontext()
    on_gpu = device.type == "cuda"
    wrapped = DistributedDataParallel(
        convert_sync_batchnorm(module) if on_gpu else module,
        # Shared statistics keep the buffers equal already.
        broadcast_buffers=False,
        find_unused_parameters=True,
    )
    return wrapped, nullcontext() if on_gpu else _SharedBatchNorm()
