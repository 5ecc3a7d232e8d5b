"""Small residual networks: CD-Net's streams beside a shared trunk, and a backbone for tests."""

from torch import Tensor, nn

from facesift.models.backbones.base import FrameBackbone


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_conv(width, width // 2, 1), _conv(width // 2, width))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.body(maps)


def _on_stem(stem: nn.Module, width: int) -> FrameBackbone:
    stages = [stem, _Residual(width), _Residual(width), _conv(width, width, 1)]
    return FrameBackbone(stages, [width] * 4)


def on_maps(channels: int, width: int) -> FrameBackbone:
    """Reads a trunk's feature maps."""
    return _on_stem(_conv(channels, width, 1), width)


def on_pixels(patch: int, width: int) -> FrameBackbone:
    """Reads pictures, and gives one feature for each square of an even `patch` pixels."""
    stem = nn.Sequential(
        _conv(3, 16, 4, stride=2),
        _conv(16, 32, 1),
        nn.AvgPool2d(patch // 2),
        _conv(32, width, 1),
    )
    return _on_stem(stem, width)
