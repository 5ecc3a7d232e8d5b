"""Reads and writes weights as safetensors, optionally at a quarter of the size."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

SCALE = ":scale"
# Smaller tensors save little, and are the ones most hurt by rounding.
COMPACT_FROM = 16_384


def save_weights(path: Path, weights: Mapping[str, Tensor], compact: bool = False) -> None:
    """With `compact`, a large tensor is stored as int8, beside a scale for each row."""
    stored = {}
    for name, tensor in weights.items():
        tensor = tensor.detach().cpu().contiguous()
        if compact and tensor.ndim > 1 and len(tensor) > 1 and tensor.numel() >= COMPACT_FROM:
            scale = tensor.abs().amax(dim=tuple(range(1, tensor.ndim)), keepdim=True) / 127
            stored[name + SCALE] = scale.clamp_min(1e-12)
            tensor = (tensor / stored[name + SCALE]).round().to(torch.int8)
        stored[name] = tensor
    # safetensors' own save_file would leave a file that only its owner can read.
    path.write_bytes(save(stored))


def load_weights(path: Path) -> dict[str, Tensor]:
    stored = load_file(path)
    return {
        name: tensor * stored[name + SCALE] if name + SCALE in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(SCALE)
    }
