"""The backbones that a recipe may name."""

from facesift.models.backbones import small
from facesift.models.backbones.base import Backbone, Pretrained


def create_backbone(name: str, pretrained: Pretrained) -> Backbone:
    """A backbone that one detector, or one of CD-Net's streams, has to itself."""
    if name == "tiny":
        return small.on_pixels(patch=8, width=32)
    raise ValueError(f"unknown backbone {name!r}")
