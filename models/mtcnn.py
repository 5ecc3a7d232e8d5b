"""MTCNN's three networks as graphs, with facenet-pytorch's weights.

Zhang et al., "Joint Face Detection and Alignment using Multi-task Cascaded Convolutional
Networks", 2016. Each output row is the face's probability, then four offsets of the box's edges,
then (O-Net only) five x and five y of the landmarks, all as fractions of the window's side.
"""

from functools import partial
from typing import TYPE_CHECKING

from facesift.models.runtime import Graph

if TYPE_CHECKING:
    from torch import nn

WINDOW = 12
"""P-Net judges a window of this many pixels, at every second pixel."""
TILE = 64
"""P-Net runs on tiles this far apart, so that one fixed shape serves every size of picture."""
OVERLAP = WINDOW - 2


def _build(name: str) -> "nn.Module":
    import facenet_pytorch
    import torch

    class Stage(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.net = getattr(facenet_pytorch, name)()

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            *geometry, classes = self.net((pixels.float().permute(0, 3, 1, 2) - 127.5) / 128)
            return torch.cat([classes[:, 1:], *geometry], dim=1)

    return Stage()


def _graph(name: str, side: int, cpu_batch: int, gpu_batch: int) -> Graph:
    # In 16 bits a large face's landmarks would move in steps of a pixel, and each runtime would
    # find slightly different faces. It would save under a third of a small cost.
    build = partial(_build, name)
    return Graph(name.lower(), "2.5.3", build, (side, side, 3), cpu_batch, gpu_batch, exact=True)


P_NET = _graph("PNet", TILE + OVERLAP, cpu_batch=2, gpu_batch=64)
R_NET = _graph("RNet", 24, cpu_batch=8, gpu_batch=128)
O_NET = _graph("ONet", 48, cpu_batch=2, gpu_batch=16)
