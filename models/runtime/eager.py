"""Eager PyTorch in FP32 on the CPU: the reference that the other runtimes must agree with."""

import torch

from facesift.models.runtime.base import Engine, Graph, Outputs, Pixels, Runtime


def eager(module: torch.nn.Module) -> Engine:
    module.eval()

    @torch.inference_mode()
    def run(rows: Pixels) -> Outputs:
        return module(torch.tensor(rows)).numpy()

    return run


class Eager(Runtime):
    name = "eager"

    def load(self, graph: Graph) -> Engine:
        return self.in_batches(eager(graph.build()), graph.cpu_batch)
