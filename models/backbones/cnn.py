"""timm's Xception (Chollet, 2017) and ResNets (He et al., 2016), cut into four stages."""

from collections import OrderedDict
from pathlib import Path

from torch import nn

from facesift.models.backbones.base import FrameBackbone, Pretrained, timm_model
from facesift.models.backbones.checkpoint import load_all, read_checkpoint

RESNETS = {"resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}


def _model(name: str, pretrained: Pretrained) -> nn.Module:
    model: nn.Module = timm_model(name, pretrained is True)
    if isinstance(pretrained, Path):
        load_all(model, read_checkpoint(pretrained), pretrained)
    return model


def _stages(model: nn.Module, last_layers: tuple[str, ...]) -> list[nn.Sequential]:
    """The model's layers under their own names, in a stage up to each of `last_layers`."""
    layers = list(model.named_children())
    ends = [[name for name, _ in layers].index(last) + 1 for last in last_layers]
    return [
        nn.Sequential(OrderedDict(layers[start:end]))
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def xception(pretrained: Pretrained) -> FrameBackbone:
    """Stages: the entry flow, each half of the middle flow, and the exit flow."""
    model = _model("legacy_xception", pretrained)
    stages = _stages(model, ("block3", "block7", "block11", "act4"))
    return FrameBackbone(stages, (728, 728, 728, 2048))


def resnet(name: str, pretrained: Pretrained) -> FrameBackbone:
    model = _model(RESNETS[name], pretrained)
    stages = _stages(model, ("layer1", "layer2", "layer3", "layer4"))
    width: int = model.num_features  # type: ignore[assignment]
    return FrameBackbone(stages, (width // 8, width // 4, width // 2, width))
