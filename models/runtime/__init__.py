"""Runs the project's networks on the best runtime present."""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from facesift.models.runtime.base import Engine, EngineError, Graph, Runtime

if TYPE_CHECKING:
    from torch import nn

    from facesift.models.bundle import Bundle

__all__ = [
    "Engine",
    "EngineError",
    "Graph",
    "Runtime",
    "RuntimeName",
    "bundle_graphs",
    "detector_graph",
    "motion_graph",
    "open_runtime",
]

RuntimeName = Literal["auto", "tensorrt", "cuda", "openvino", "eager"]


def open_runtime(name: RuntimeName, cache: Path) -> Runtime:
    """The runtime of that name, which keeps its compiled engines in `cache`."""
    has_tensorrt = find_spec("torch_tensorrt") is not None
    if name == "auto":
        name = "openvino" if not _has_gpu() else "tensorrt" if has_tensorrt else "cuda"
    if name == "openvino":
        from facesift.models.runtime.openvino import OpenVino

        return OpenVino(cache)
    if name == "eager":
        from facesift.models.runtime.eager import Eager

        return Eager(cache)
    if not _has_gpu():
        raise EngineError(f"the {name} runtime needs an NVIDIA GPU, and none was found")
    if name == "cuda":
        from facesift.models.runtime.cuda import Cuda

        return Cuda(cache)
    if not has_tensorrt:
        raise EngineError("the tensorrt runtime is not installed: install facesift[tensorrt]")
    from facesift.models.runtime.tensorrt import TensorRt

    return TensorRt(cache)


def detector_graph(bundle: "Bundle") -> Graph:
    """A bundle's detectors: from [B, frames, size, size, 3] faces to [B, frames, D] logits."""
    architecture = bundle.manifest.architecture
    shape = (architecture.frames, architecture.crop.size, architecture.crop.size, 3)
    engines = bundle.path / "engines"
    return Graph("detector", bundle.weights_hash, bundle.network, shape, engines=engines)


def motion_graph(bundle: "Bundle") -> Graph:
    """A bundle's motion stream: from [B, side, side, 3] residues to [B, 1] logits."""
    from facesift.models.motion import SIDE

    def build() -> "nn.Module":
        module = bundle.network().motion
        assert module is not None
        return module

    engines = bundle.path / "engines"
    # Its logit is weighted heavily, and would magnify the rounding of 16 bits.
    return Graph("motion", bundle.weights_hash, build, (SIDE, SIDE, 3), exact=True, engines=engines)


def bundle_graphs(bundle: "Bundle") -> list[Graph]:
    moves = bundle.manifest.architecture.motion
    return [detector_graph(bundle), *([motion_graph(bundle)] if moves else [])]


def _has_gpu() -> bool:
    # Importing torch takes a second, so ask for the driver first.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
