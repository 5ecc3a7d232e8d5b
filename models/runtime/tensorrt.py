"""TensorRT: the whole graph as one FP16 engine, served as the CUDA runtime serves its modules."""

import tensorrt as trt
import torch

from facesift.models.runtime.base import Engine, Graph
from facesift.models.runtime.cache import Blob, cached_engine
from facesift.models.runtime.cuda import Cuda
from facesift.models.runtime.export import export_program

_LOGGER = trt.Logger(trt.Logger.WARNING)


class TensorRt(Cuda):
    name = "tensorrt"

    def load(self, graph: Graph) -> Engine:
        gpu = torch.cuda.get_device_name(), torch.cuda.get_device_capability()
        target = f"tensorrt {trt.__version__} {gpu} {graph.gpu_batch}"
        return cached_engine(
            graph,
            self.cache,
            target,
            self._compile,
            lambda plan: self.serve(graph, _Execution(plan, self.device)),
        )

    def _compile(self, graph: Graph) -> bytes:
        import torch_tensorrt

        full = (graph.gpu_batch, *graph.shape)
        pixels = torch_tensorrt.Input(
            min_shape=(1, *graph.shape), opt_shape=full, max_shape=full, dtype=torch.float32
        )
        # This entry point has no fallback to PyTorch, and its result holds no pickle. Engines are
        # strongly typed, so FP16 comes from the casts in the program and not from an option.
        return torch_tensorrt.dynamo.convert_exported_program_to_serialized_trt_engine(
            export_program(graph, self.device, half=True),
            arg_inputs=[pixels],
            require_full_compilation=True,
            disable_tf32=graph.exact,
            timing_cache_path=str(self.cache / "tensorrt.timings"),
        )


class _Execution:
    """Queues an engine on torch's current stream, so that a CUDA graph can capture it."""

    def __init__(self, plan: Blob, device: str) -> None:
        self._device = device
        self._runtime = trt.Runtime(_LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine(plan.data)
        if self._engine is None:
            raise RuntimeError("TensorRT cannot read the engine")
        self._context = self._engine.create_execution_context()
        tensors = map(self._engine.get_tensor_name, range(self._engine.num_io_tensors))
        names = {self._engine.get_tensor_mode(name): name for name in tensors}
        self._input, self._output = names[trt.TensorIOMode.INPUT], names[trt.TensorIOMode.OUTPUT]

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        context = self._context
        context.set_input_shape(self._input, tuple(pixels.shape))
        outputs = torch.empty(tuple(context.get_tensor_shape(self._output)), device=self._device)
        context.set_tensor_address(self._input, pixels.data_ptr())
        context.set_tensor_address(self._output, outputs.data_ptr())
        if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise RuntimeError("TensorRT cannot run the engine")
        return outputs
