"""Reads weights that other projects saved, without running any code that the file holds."""

import pickle
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

# Where CORE, PyTorchVideo and most training loops keep the weights beside their other state.
CONTAINERS = ("model", "model_state", "state_dict")
NUMPY_SCALARS = ("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar", "numpy.dtype")


class _Ignored:
    """Stands in for the NumPy scalars that training loops store as metrics."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors of a safetensors or PyTorch file, or of a hub folder. Raises ValueError."""
    file = path / "model.safetensors" if path.is_dir() else path
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        with torch.serialization.safe_globals([(_Ignored, name) for name in NUMPY_SCALARS]):
            stored = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            f"{file} is not a checkpoint of plain tensors, and pickled code is never run; "
            "save the model's state_dict() alone"
        ) from error
    except (SafetensorError, RuntimeError, EOFError, LookupError, struct.error) as error:
        raise ValueError(f"{file} is damaged, or is not a checkpoint") from error
    if not isinstance(stored, Mapping):
        raise ValueError(f"{file} holds no named weights")
    weights = next((stored[k] for k in CONTAINERS if isinstance(stored.get(k), Mapping)), stored)
    return {
        str(name).removeprefix("module."): tensor
        for name, tensor in weights.items()
        if isinstance(tensor, Tensor)
    }


def load_all(module: nn.Module, weights: Mapping[str, Tensor], origin: object) -> None:
    """Fills every tensor of `module`, so that none stays random unnoticed. Raises ValueError."""
    state = module.state_dict()
    for name, wanted in state.items():
        if name.endswith("num_batches_tracked"):
            continue
        if name not in weights:
            raise ValueError(f"{origin} has no {name}: it holds another architecture")
        tensor = weights[name]
        if tensor.shape == wanted.shape[:2] and wanted.shape[2:] == (1, 1):
            # The original Xception file stores pointwise convolutions as matrices.
            tensor = tensor[..., None, None]
        if tensor.shape != wanted.shape:
            raise ValueError(f"{origin}: {name} is {list(tensor.shape)}, not {list(wanted.shape)}")
        state[name] = tensor
    module.load_state_dict(state)
