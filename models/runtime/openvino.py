"""OpenVINO on the CPU, in bfloat16 where the processor has it."""

import io
import sys
import warnings
from queue import SimpleQueue

from facesift.models.runtime import parity
from facesift.models.runtime.base import Engine, Graph, Outputs, Pixels, Runtime
from facesift.models.runtime.cache import Blob, cached_engine

# Importing OpenVINO reports to an analytics service, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
# Its converter is slow to import, and only a cold cache needs it.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]

core = ov.Core()
"""The only one. Each gives its thread a signal stack, and when two are freed in the order they were
made, the thread is left with a freed stack: the next signal that Python handles kills the process.
"""


class OpenVino(Runtime):
    name = "openvino"

    def load(self, graph: Graph) -> Engine:
        processor = [
            core.get_property("CPU", name)
            for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
        ]
        target = f"openvino {ov.__version__} {processor} {graph.cpu_batch}"
        return cached_engine(
            graph, self.cache, target, self._compile, lambda blob: self._start(graph, blob)
        )

    def _options(self, graph: Graph) -> dict[str, object]:
        # One thread a call and one call a core: faster than sharing a call between cores, and the
        # sums run in the same order on a machine of any size.
        return {
            "NUM_STREAMS": str(self.cores),
            "INFERENCE_NUM_THREADS": self.cores,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
            **({"INFERENCE_PRECISION_HINT": "f32"} if graph.exact else {}),
        }

    def _compile(self, graph: Graph) -> bytes:
        import torch
        from openvino.tools.ovc import convert_model

        example = torch.tensor(parity.probe(graph, graph.cpu_batch))
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            traced = torch.jit.trace(graph.build().eval(), example, check_trace=False)
            model = convert_model(traced, example_input=example, input=[example.shape])
        blob = io.BytesIO()
        core.compile_model(model, "CPU", self._options(graph)).export_model(blob)
        return blob.getvalue()

    def _start(self, graph: Graph, blob: Blob) -> Engine:
        weights = ov.Tensor(blob, shared_memory=True)
        model = core.import_model(weights, "CPU", self._options(graph))
        idle: SimpleQueue[tuple[ov.InferRequest, Pixels, Outputs]] = SimpleQueue()
        for _ in range(self.cores):
            request = model.create_infer_request()
            idle.put((request, request.get_input_tensor().data, request.get_output_tensor().data))

        # The model reads its weights from the blob, which must live as long as `run` does.
        def run(rows: Pixels, _weights: object = (blob, weights)) -> Outputs:
            slot = request, inputs, outputs = idle.get()
            try:
                inputs[:] = rows
                request.start_async()
                request.wait()
                return outputs.copy()
            finally:
                idle.put(slot)

        return self.in_batches(run, graph.cpu_batch)
