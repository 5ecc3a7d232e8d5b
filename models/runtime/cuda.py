"""PyTorch on a GPU: FP16, one fixed batch size replayed as a CUDA graph, and pinned transfers."""

from collections.abc import Callable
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
        # cuDNN would round an exact graph's convolutions to TF32, which is as coarse as FP16.
        torch.backends.cudnn.allow_tf32 = False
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
        shape = (graph.gpu_batch, *graph.shape)
        host_pixels = torch.zeros(shape, dtype=torch.uint8, pin_memory=on_gpu)
        outputs_shape = forward(host_pixels.to(self.device).float()).shape
        host_outputs = torch.empty(outputs_shape, pin_memory=on_gpu)
        staged, results = host_pixels.numpy(), host_outputs.numpy()

        @torch.no_grad()
        def compute() -> None:
            # Pixels cross the bus as bytes, and become floats on the device.
            pixels = host_pixels.to(self.device, non_blocking=True).float()
            host_outputs.copy_(forward(pixels), non_blocking=True)

        step = _captured(compute) if on_gpu else compute

        def run(rows: Pixels) -> Outputs:
            # The spare rows keep what an earlier call left in them.
            staged[: len(rows)] = rows
            step()
            return results[: len(rows)].copy()

        return Batcher(self.in_batches(run, graph.gpu_batch, pad=False), graph.gpu_batch)


def _captured(compute: Callable[[], None]) -> Callable[[], None]:
    """`compute` with its transfers, launched as one CUDA graph and waited for."""
    # A wait that spins would take a core from the decoders.
    stream, done = torch.cuda.Stream(), torch.cuda.Event(blocking=True)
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
        with stream:
            captured.replay()
        done.record(stream)
        done.synchronize()

    return replay
