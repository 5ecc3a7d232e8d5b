"""Has TensorRT for RTX, which needs no GPU, parse and build each recipe's graph at full size.

python -m tests.benchmarks.tensorrt_graphs [RECIPE...]
"""

import sys
import tempfile
import time
from pathlib import Path

from onnxscript.optimizer import fold_constants

from facesift.models.network import Network
from facesift.models.runtime import Graph
from facesift.models.runtime.export import export_program
from facesift.training.compiling import to_onnx
from facesift.training.recipes import RECIPES


def build_engine(onnx_file, largest_batch=16):
    """The size in bytes of the engine that TensorRT builds, with a dynamic batch."""
    import tensorrt_rtx as trt

    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    assert parser.parse_from_file(str(onnx_file)), parser.get_error(0)
    faces = network.get_input(0)
    batch, *shape = faces.shape
    assert batch == -1, "the batch is not dynamic"
    profile, config = builder.create_optimization_profile(), builder.create_builder_config()
    profile.set_shape(faces.name, (1, *shape), (largest_batch, *shape), (largest_batch, *shape))
    config.add_optimization_profile(profile)
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    engine = builder.build_serialized_network(network, config)
    assert engine is not None, "TensorRT parsed the graph, but could not build it"
    return engine.nbytes


def build_half(architecture, folder):
    """Builds the FP16 program that the TensorRT runtime is given."""
    size = architecture.crop.size
    graph = Graph(
        "detector", "", lambda: Network(architecture), (architecture.frames, size, size, 3)
    )
    program = to_onnx(export_program(graph, half=True), optimise=False)
    # The whole optimiser would also fold an FP32 batch norm into an FP16 convolution's kernel.
    fold_constants(program.model)
    program.save(folder / "half.onnx")
    return build_engine(folder / "half.onnx")


def main(names):
    for name in names or RECIPES:
        started = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            size = build_half(RECIPES[name].architecture, Path(folder))
        print(f"{name}: a {size / 1e6:.1f} MB engine, in {time.process_time() - started:.0f} CPU s")


if __name__ == "__main__":
    main(sys.argv[1:])
