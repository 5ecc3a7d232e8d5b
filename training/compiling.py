"""Compiles a bundle ahead of time: a serving engine, and an ONNX file for other servers."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import opset18

from facesift.models.files import drafted
from facesift.models.runtime import Engine, Graph, RuntimeName, open_runtime, parity
from facesift.models.runtime.export import export_program
from facesift.models.runtime.openvino import core


def compile_engine(graph: Graph, runtime: RuntimeName) -> tuple[str, float]:
    """Stores an engine in its bundle, where serving looks first. Returns the runtime's name and the
    engine's largest difference from eager PyTorch. Raises EngineError for a wrong engine."""
    assert graph.engines is not None
    chosen = open_runtime(runtime, graph.engines)
    return chosen.name, parity.check(graph, chosen.load(graph), parity.reference(graph))


def onnx_engine(path: Path) -> Engine:
    """Runs the file in FP32 through OpenVINO, which shares no code with the exporter."""
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    model = core.compile_model(core.read_model(path.read_bytes()), "CPU", options)
    return lambda rows: model(rows.astype(np.float32))[0]


def _conv3d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Sequence[int] = (1, 1, 1),
    padding: Sequence[int] = (0, 0, 0),
    dilation: Sequence[int] = (1, 1, 1),
    groups: int = 1,
) -> Any:
    """ONNX Script's own translation gives a convolution without a bias one of the wrong shape."""
    pads = [*padding, *padding]
    return opset18.Conv(
        input, weight, bias, strides=stride, pads=pads, dilations=dilation, group=groups
    )


def to_onnx(program: torch.export.ExportedProgram, optimise: bool = True) -> torch.onnx.ONNXProgram:
    # The exporter reports each optional package that is absent.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        exported = torch.onnx.export(
            program,
            input_names=["faces"],
            output_names=["logits"],
            custom_translation_table={torch.ops.aten.conv3d.default: _conv3d},
            optimize=optimise,
            verbose=False,
        )
    assert exported is not None
    return exported


def export_onnx(graph: Graph, path: Path) -> float:
    """Writes the graph with a dynamic batch, and returns its largest difference from eager PyTorch.
    Raises EngineError, and leaves no file, if that is more than rounding."""
    with drafted(path) as draft:
        draft.write_bytes(to_onnx(export_program(graph)).model_proto.SerializeToString())
        return parity.check(graph, onnx_engine(draft), parity.reference(graph))
