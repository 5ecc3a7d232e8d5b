"""PyTorch on a GPU: FP16, one fixed batch size replayed as a CUDA graph, and pinned transfers."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch

from facesift.models.runtime import parity
from facesift.models.runtime.base import Engine, EngineError, Graph, Outputs, Pixels, Runtime
from facesift.models.runtime.batcher import Batcher
from facesift.models.runtime.export import module_on

Forward = Callable[[torch.Tensor], torch.Tensor]


class Cuda(Runtime):
    """With `device` "cpu" all but the graph capture and the pinning runs without a GPU."""

    name = "cuda"

    def __init__(self, cache: Path, device: str = "cuda") -> None:
        super().__init__(cache)
        self.device = device
        # Enough waiting triplets to fill one batch while another runs.
        self.concurrency = 2 * Graph.gpu_batch

    def load(self, graph: Graph) -> Engine:
        try:
            engine = self.serve(graph, module_on(graph, self.device, half=True))
        except RuntimeError as error:
            raise EngineError(f"cannot start the {graph.name} engine: {error}") from error
        parity.check(graph, engine, parity.reference(graph))
        return engine

    @torch.no_grad()
    def serve(self, graph: Graph, forward: Forward) -> Engine:
        """Wraps `forward`, from float pixels to outputs on the device, as a batching engine."""
        on_gpu = self.device == "cuda"
        stream = torch.cuda.Stream() if on_gpu else None
        shape = (graph.gpu_batch, *graph.shape)
        host_pixels = torch.zeros(shape, dtype=torch.uint8, pin_memory=on_gpu)
        # Pixels cross the bus as bytes, and become floats on the device.
        pixels = torch.zeros(shape, dtype=torch.uint8, device=self.device)
        outputs = torch.empty_like(forward(pixels.float()), dtype=torch.float32)
        host_outputs = torch.empty(outputs.shape, pin_memory=on_gpu)

        def compute() -> None:
            outputs.copy_(forward(pixels.float()))

        step = _captured(compute, stream) if stream else compute

        @torch.no_grad()
        def run(rows: Pixels) -> Outputs:
            host_pixels.numpy()[:] = rows
            with torch.cuda.stream(stream) if stream else nullcontext():
                pixels.copy_(host_pixels, non_blocking=True)
                step()
                host_outputs.copy_(outputs, non_blocking=True)
            if stream:
                stream.synchronize()
            return host_outputs.numpy().copy()

        return Batcher(self.in_batches(run, graph.gpu_batch), graph.gpu_batch)


def _captured(compute: Callable[[], None], stream: torch.cuda.Stream) -> Callable[[], None]:
    """`compute`, launched as one CUDA graph."""
    torch.cuda.synchronize()
    # Libraries choose kernels and allocate on first use, which a capture forbids.
    with torch.cuda.stream(stream):
        for _ in range(3):
            compute()
    captured = torch.cuda.CUDAGraph()
    # Other engines may be running on their own threads meanwhile.
    with torch.cuda.graph(captured, stream=stream, capture_error_mode="thread_local"):
        compute()

    # The graph holds only addresses: the closure keeps the weights behind them alive.
    def replay(_owner: object = compute) -> None:
        captured.replay()

    return replay
