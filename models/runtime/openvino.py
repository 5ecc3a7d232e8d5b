"""OpenVINO on the CPU, in bfloat16 where the processor has it."""

import io
import sys
import warnings
from pathlib import Path
from queue import SimpleQueue

from facesift.models.runtime import parity
from facesift.models.runtime.base import Engine, Graph, Outputs, Pixels, Runtime
from facesift.models.runtime.cache import cached_engine

# Importing OpenVINO reports to an analytics service, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402


class OpenVino(Runtime):
    name = "openvino"

    def __init__(self, cache: Path) -> None:
        super().__init__(cache)
        self._core = ov.Core()

    def load(self, graph: Graph) -> Engine:
        processor = [
            self._core.get_property("CPU", name)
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

        example = torch.tensor(parity.probe(graph, graph.cpu_batch))
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            traced = torch.jit.trace(graph.build().eval(), example, check_trace=False)
            model = ov.convert_model(traced, example_input=example, input=[example.shape])
        blob = io.BytesIO()
        self._core.compile_model(model, "CPU", self._options(graph)).export_model(blob)
        return blob.getvalue()

    def _start(self, graph: Graph, blob: bytes) -> Engine:
        model = self._core.import_model(io.BytesIO(blob), "CPU", self._options(graph))
        idle: SimpleQueue[tuple[ov.InferRequest, Pixels, Outputs]] = SimpleQueue()
        for _ in range(self.cores):
            request = model.create_infer_request()
            idle.put((request, request.get_input_tensor().data, request.get_output_tensor().data))

        def run(rows: Pixels) -> Outputs:
            slot = request, inputs, outputs = idle.get()
            try:
                inputs[:] = rows
                request.start_async()
                request.wait()
                return outputs.copy()
            finally:
                idle.put(slot)

        return self.in_batches(run, graph.cpu_batch)
