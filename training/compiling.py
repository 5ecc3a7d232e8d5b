"""Compiles a bundle ahead of time: a serving engine, and an ONNX file for other servers."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from facesift.models.bundle import Bundle
from facesift.models.runtime import Engine, Graph, RuntimeName, detector_graph, open_runtime, parity
from facesift.models.runtime.export import export_program
from facesift.models.runtime.openvino import ov

ONNX = "detector.onnx"


def compile_engine(bundle: Bundle, runtime: RuntimeName) -> tuple[str, float]:
    """Stores an engine in the bundle, where serving looks first. Returns the runtime's name and the
    engine's largest difference from eager PyTorch. Raises EngineError for a wrong engine."""
    graph = detector_graph(bundle)
    assert graph.engines is not None
    chosen = open_runtime(runtime, graph.engines)
    return chosen.name, parity.check(graph, chosen.load(graph), parity.reference(graph))


def onnx_engine(path: Path) -> Engine:
    """Runs the file in FP32 through OpenVINO, which shares no code with the exporter."""
    model = ov.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda rows: model(rows.astype(np.float32))[0]


def export_onnx(graph: Graph, path: Path) -> float:
    """Writes the graph with a dynamic batch, and returns its largest difference from eager PyTorch.
    Raises EngineError, and leaves no file, if that is more than rounding."""
    # The exporter reports each optional package that is absent.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    partial = path.with_suffix(".partial.onnx")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                export_program(graph),
                f=partial,
                input_names=["faces"],
                output_names=["logits"],
                external_data=False,
                verbose=False,
            )
        error = parity.check(graph, onnx_engine(partial), parity.reference(graph))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return error
