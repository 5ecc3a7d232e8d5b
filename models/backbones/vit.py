"""The first blocks of DINOv2-S (Oquab et al., 2023), as a trunk that both detectors share."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from facesift.models.backbones.base import Pretrained, timm_model

HUB_NAME = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14
GREY = 128


class VitTrunk(nn.Module):
    """Gives each patch the features of the middle and the last block.

    The middle block still holds the texture that later blocks abstract away. Images are on the
    scale of bytes.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, size: int, blocks: int, pretrained: Pretrained, mean: Tensor, std: Tensor
    ) -> None:
        super().__init__()
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("std", std, persistent=False)
        if size % PATCH:
            raise ValueError(f"DINOv2's crop size must be a multiple of {PATCH}, not {size}")
        # Published weights load only into the whole model.
        depth = {} if pretrained else {"depth": blocks}
        vit = timm_model(HUB_NAME, pretrained, img_size=size, **depth)
        self.grid = size // PATCH
        self.channels: int = 2 * vit.embed_dim
        self.patches, self.positions, self.summary = vit.patch_embed, vit.pos_embed, vit.cls_token
        self.blocks = vit.blocks[:blocks]
        self.norms = nn.ModuleList(nn.LayerNorm(vit.embed_dim) for _ in range(2))

    def train(self, mode: bool = True) -> Self:
        # On a CPU, fused attention's backward pass takes a quarter of each training step.
        for block in self.blocks:
            block.attn.fused_attn = not mode or self.positions.is_cuda
        return super().train(mode)

    def _embed(self, images: Tensor) -> Tensor:
        """Normalises in the weights: 16 bits hold a byte exactly, but not a normalised one."""
        weight = self.patches.proj.weight / self.std
        bias = self.patches.proj.bias + (weight * (GREY - self.mean)).sum(dim=(1, 2, 3))
        return functional.conv2d(images - GREY, weight, bias, PATCH).flatten(2).transpose(1, 2)

    def tokens(self, images: Tensor) -> Tensor:
        """[images, patches, channels]."""
        tokens = self._embed(images) + self.positions[:, 1:]
        summary = (self.summary + self.positions[:, :1]).expand(tokens.shape[0], -1, -1)
        half = len(self.blocks) // 2
        middle = self.blocks[:half](torch.cat([summary, tokens], dim=1))
        last = self.blocks[half:](middle)
        return torch.cat([self.norms[0](middle), self.norms[1](last)], dim=2)[:, 1:]

    def forward(self, images: Tensor) -> Tensor:
        return self.tokens(images).transpose(1, 2).unflatten(2, (self.grid, self.grid))
