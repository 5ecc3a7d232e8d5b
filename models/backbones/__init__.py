"""The backbones that a recipe may name."""

from facesift.models.backbones import cnn, small
from facesift.models.backbones.base import Backbone, Pretrained
from facesift.models.backbones.slowfast import SlowFast


def create_backbone(name: str, pretrained: Pretrained) -> Backbone:
    """A backbone that one detector, or one of CD-Net's streams, has to itself."""
    if name == "xception":
        return cnn.xception(pretrained)
    if name in cnn.RESNETS:
        return cnn.resnet(name, pretrained)
    if name == "slowfast-r101":
        return SlowFast(pretrained)
    if name == "tiny":
        return small.on_pixels(patch=8, width=32)
    known = ", ".join(["dinov2-small", "xception", *cnn.RESNETS, "slowfast-r101", "tiny"])
    raise ValueError(f"unknown backbone {name!r}; choose from {known}")
