"""What the detectors ask of a backbone: four stages, so that three DICMs fit between them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

# True: the backbone's published weights, by name. A path: that file or folder. False: random.
Pretrained = bool | Path

# First the frames' maps, [clips, frames, channels, height, width], which a DICM may refine. A video
# backbone adds whatever else it carries from stage to stage.
Features = tuple[Tensor, ...]


class Backbone(nn.Module):
    """Takes normalised clips, [clips, frames, 3, height, width], to a map for each frame."""

    channels: Sequence[int]
    """The channels that come out of each of the four stages."""

    def maps(self, frames: int) -> int:
        """How many maps a clip of `frames` has after each stage."""
        return frames

    def stage(self, index: int, features: Features) -> Features:
        """Runs one stage. The first gets `(clips,)`; the last gives only the frames' maps."""
        raise NotImplementedError

    def forward(self, clips: Tensor) -> Tensor:
        features: Features = (clips,)
        for index in range(len(self.channels)):
            features = self.stage(index, features)
        return features[0]


class FrameBackbone(Backbone):
    """A backbone that sees each frame alone."""

    def __init__(self, stages: Sequence[nn.Module], channels: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.channels = channels

    def stage(self, index: int, features: Features) -> Features:
        return (per_frame(self.stages[index], features[0]),)


def per_frame(module: nn.Module, clips: Tensor) -> Tensor:
    """Applies an image module to [clips, frames, ...]."""
    out: Tensor = module(clips.flatten(0, 1))
    return out.unflatten(0, (-1, clips.shape[1]))


def timm_model(name: str, pretrained: Pretrained, **options: Any) -> Any:
    """A timm model without its classifier. A folder holds the hub's `model.safetensors`."""
    import huggingface_hub.constants
    import timm

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    if isinstance(pretrained, Path):
        file = pretrained / "model.safetensors" if pretrained.is_dir() else pretrained
        options["pretrained_cfg_overlay"] = {"file": str(file)}
    return timm.create_model(name, pretrained=bool(pretrained), num_classes=0, **options)
