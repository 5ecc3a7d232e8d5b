"""A graph as one exported program, from which TensorRT engines and ONNX files are made."""

import torch

from facesift.models.runtime import parity
from facesift.models.runtime.base import Graph

MAX_BATCH = 1024


class Half(torch.nn.Module):
    """Runs a module's products in FP16, and what would overflow there in FP32."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # Autocast's cache of cast weights would be freed under a captured CUDA graph.
        with torch.autocast(pixels.device.type, torch.float16, cache_enabled=False):
            outputs = self.module(pixels)
        return outputs.float()


def module_on(graph: Graph, device: str, half: bool) -> torch.nn.Module:
    module = graph.build()
    return (Half(module) if half and not graph.exact else module).eval().to(device)


def export_program(
    graph: Graph, device: str = "cpu", half: bool = False
) -> torch.export.ExportedProgram:
    """Takes float32 pixels, since TensorRT can do nothing with uint8, in a batch of any size."""
    example = torch.tensor(parity.probe(graph), dtype=torch.float32, device=device)
    batch = torch.export.Dim.DYNAMIC(min=1, max=MAX_BATCH)
    module = module_on(graph, device, half)
    with torch.no_grad():
        return torch.export.export(module, (example,), dynamic_shapes=({0: batch},))
