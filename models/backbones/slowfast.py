"""SlowFast R-101: SlowFast Networks for Video Recognition (Feichtenhofer et al., 2019).

Parameters have the names and shapes of PyTorchVideo's `slowfast_r101`, so its checkpoints load.
Inside, maps are [clips, channels, frames, height, width].
"""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor, nn

from facesift.models.backbones.base import Backbone, Features, Pretrained
from facesift.models.backbones.checkpoint import load_all, read_checkpoint

KINETICS_400 = (
    "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/SLOWFAST_8x8_R101.pyth"
)
ALPHA = 4
"""Fast frames for each slow one."""
BETA = 8
"""Slow channels for each fast one."""
DEPTHS = (3, 4, 23, 3)
SLOW_TIME_KERNELS = (1, 1, 3, 3)


def _conv(inputs: int, outputs: int, time: int = 1, space: int = 1, stride: int = 1) -> nn.Conv3d:
    kernel, padding = (time, space, space), (time // 2, space // 2, space // 2)
    conv = nn.Conv3d(inputs, outputs, kernel, (1, stride, stride), padding, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def _stem(width: int, time: int) -> nn.Sequential:
    return _named(
        conv=_conv(3, width, time, 7, stride=2),
        norm=nn.BatchNorm3d(width),
        activation=nn.ReLU(),
        pool=nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
    )


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, time: int, stride: int) -> None:
        super().__init__()
        inner, projects = outputs // 4, inputs != outputs
        self.branch1_conv = _conv(inputs, outputs, stride=stride) if projects else nn.Identity()
        self.branch1_norm = nn.BatchNorm3d(outputs) if projects else nn.Identity()
        last = nn.BatchNorm3d(outputs)
        # Each block starts as the identity, without which a random network this deep barely trains.
        nn.init.zeros_(last.weight)
        self.branch2 = _named(
            conv_a=_conv(inputs, inner, time),
            norm_a=nn.BatchNorm3d(inner),
            act_a=nn.ReLU(),
            conv_b=_conv(inner, inner, space=3, stride=stride),
            norm_b=nn.BatchNorm3d(inner),
            act_b=nn.ReLU(),
            conv_c=_conv(inner, outputs),
            norm_c=last,
        )

    def forward(self, maps: Tensor) -> Tensor:
        return (self.branch1_norm(self.branch1_conv(maps)) + self.branch2(maps)).relu()


def _residual(inputs: int, outputs: int, depth: int, time: int, stride: int) -> nn.Sequential:
    blocks = [_Bottleneck(inputs, outputs, time, stride)]
    blocks += [_Bottleneck(outputs, outputs, time, 1) for _ in range(depth - 1)]
    return _named(res_blocks=nn.Sequential(*blocks))


class _Pathways(nn.Module):
    """A layer of each pathway, then the lateral connection from the fast to the slow one."""

    def __init__(self, slow: nn.Module, fast: nn.Module, fast_width: int, fuse: bool) -> None:
        super().__init__()
        self.multipathway_blocks = nn.ModuleList([slow, fast])
        self.multipathway_fusion = None
        if fuse:
            self.multipathway_fusion = _named(
                conv_fast_to_slow=nn.Conv3d(
                    fast_width, 2 * fast_width, (5, 1, 1), (ALPHA, 1, 1), (2, 0, 0), bias=False
                ),
                norm=nn.BatchNorm3d(2 * fast_width),
                activation=nn.ReLU(),
            )

    def forward(self, slow: Tensor, fast: Tensor) -> tuple[Tensor, Tensor]:
        slow, fast = self.multipathway_blocks[0](slow), self.multipathway_blocks[1](fast)
        if self.multipathway_fusion is not None:
            slow = torch.cat([slow, self.multipathway_fusion(fast)], dim=1)
        return slow, fast


class SlowFast(Backbone):
    """Its maps, which DICMs refine, are the slow pathway's: one for every four frames."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        slow, fast = 64, 64 // BETA
        self.blocks = nn.ModuleList([_Pathways(_stem(slow, 1), _stem(fast, 5), fast, fuse=True)])
        channels = []
        for index, (depth, time) in enumerate(zip(DEPTHS, SLOW_TIME_KERNELS, strict=True)):
            width, stride, last = 256 << index, 2 if index else 1, index == len(DEPTHS) - 1
            slow_layer = _residual(slow + 2 * fast, width, depth, time, stride)
            fast_layer = _residual(fast, width // BETA, depth, 3, stride)
            slow, fast = width, width // BETA
            self.blocks.append(_Pathways(slow_layer, fast_layer, fast, fuse=not last))
            channels.append(slow + (fast if last else 2 * fast))
        self.channels = channels
        if isinstance(pretrained, Path):
            load_all(self, read_checkpoint(pretrained), pretrained)
        elif pretrained:
            stored = torch.hub.load_state_dict_from_url(
                KINETICS_400, map_location="cpu", weights_only=True
            )
            load_all(self, stored["model_state"], KINETICS_400)

    def maps(self, frames: int) -> int:
        if frames % ALPHA:
            raise ValueError(f"SlowFast takes a multiple of {ALPHA} frames, not {frames}")
        return frames // ALPHA

    def stage(self, index: int, features: Features) -> Features:
        slow = features[0].transpose(1, 2)
        slow, fast = (slow, features[1]) if index else self.blocks[0](slow[:, :, ::ALPHA], slow)
        slow, fast = self.blocks[index + 1](slow, fast)
        if index < len(DEPTHS) - 1:
            return slow.transpose(1, 2), fast
        alongside = fast.unflatten(2, (-1, ALPHA)).mean(dim=3)
        return (torch.cat([slow, alongside], dim=1).transpose(1, 2),)
