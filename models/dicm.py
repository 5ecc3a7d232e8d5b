"""CD-Net's Dual-domain Intra-Consistency Module: equations 1 to 3 of the paper.

Each frame is given its share of what all the frames of one person have in common.
Maps are [clips, frames, channels, height, width].
"""

import torch
from torch import Tensor, nn

from facesift.models.backbones.base import per_frame


class IntraConsistency(nn.Module):
    """One domain's half of a DICM."""

    def __init__(self, channels: int, communal: int, frames: int) -> None:
        super().__init__()
        self.frames = frames
        self.down = nn.Conv2d(channels, communal, 1)
        self.attend = nn.Linear(communal, frames * communal)
        self.up = nn.Conv2d(communal, channels, 1, bias=False)
        # A new module changes nothing, so that it does not disturb a pretrained backbone.
        nn.init.zeros_(self.up.weight)

    def communal(self, maps: Tensor) -> Tensor:
        """Equation 1: the sum of the frames' reduced maps."""
        return per_frame(self.down, maps).sum(dim=1)

    def attention(self, communal: Tensor) -> Tensor:
        """Equation 2: each channel's softmax over the frames, [clips, frames, channels]."""
        scores: Tensor = self.attend(communal.mean(dim=(2, 3)))
        return scores.unflatten(1, (self.frames, -1)).softmax(dim=1)

    def refine(self, maps: Tensor, communal: Tensor) -> Tensor:
        """Equation 3: each frame plus its attended share of the communal map."""
        shares = communal[:, None] * self.attention(communal)[..., None, None]
        return maps + per_frame(self.up, shares)


class Dicm(nn.Module):
    def __init__(self, channels: int, reduction: int, frames: int, frequency: bool) -> None:
        super().__init__()
        communal = max(1, channels // reduction)
        self.rgb = IntraConsistency(channels, communal, frames)
        if frequency:
            self.frequency = IntraConsistency(channels, communal, frames)
            self.merge = nn.Conv2d(2 * communal, communal, 1)

    def forward(self, rgb: Tensor, frequency: Tensor | None = None) -> tuple[Tensor, ...]:
        """The refined maps of each domain that was given."""
        communal = self.rgb.communal(rgb)
        if frequency is None:
            return (self.rgb.refine(rgb, communal),)
        high = self.frequency.communal(frequency)
        merged = self.merge(torch.cat([communal, high], dim=1))
        return self.rgb.refine(rgb, merged), self.frequency.refine(frequency, high)
