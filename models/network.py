"""A bundle's detectors as one module, from face crops to logits."""

import torch
from torch import Tensor, nn

from facesift.models.backbones import create_backbone, small, vit
from facesift.models.backbones.base import Backbone, Pretrained, per_frame
from facesift.models.cdnet import CdNet
from facesift.models.core import Core, fake_logit
from facesift.models.motion_net import MotionNet
from facesift.schemas.manifest import Architecture

SHARED_BACKBONE = "dinov2-small"
STREAM_WIDTH = 96


class Network(nn.Module):
    """On `dinov2-small` both detectors read one trunk. On other backbones each has its own."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.architecture = architecture
        for name, values in (("mean", architecture.mean), ("std", architecture.std)):
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)
        self.trunk: vit.VitTrunk | None = None
        if architecture.backbone == SHARED_BACKBONE:
            size, blocks = architecture.crop.size, architecture.blocks
            self.trunk = vit.VitTrunk(size, blocks, pretrained, self.mean, self.std)
        self.core = self._core(pretrained) if architecture.core else None
        self.cdnet = self._cdnet(pretrained)
        # It reads neighbouring frames, which `forward` and prepared data do not have.
        self.motion = MotionNet().requires_grad_(False) if architecture.motion else None

    def _core(self, pretrained: Pretrained) -> Core:
        if self.trunk is not None:
            return Core(nn.Identity(), self.trunk.channels, self.architecture.families)
        encoder = create_backbone(self.architecture.backbone, pretrained)
        return Core(encoder, encoder.channels[-1], self.architecture.families)

    def _cdnet(self, pretrained: Pretrained) -> CdNet | None:
        architecture, spec = self.architecture, self.architecture.cdnet
        if spec is None:
            return None

        def stream(high_pass: bool) -> Backbone:
            if self.trunk is None:
                return create_backbone(architecture.backbone, pretrained)
            if high_pass:
                return small.on_pixels(vit.PATCH, STREAM_WIDTH)
            return small.on_maps(self.trunk.channels, STREAM_WIDTH)

        rgb, frequency = stream(False), stream(True) if spec.frequency else None
        return CdNet(spec, rgb, frequency, rgb.maps(architecture.frames), architecture.crop.size)

    def planes(self, faces: Tensor) -> Tensor:
        """RGB bytes, [..., height, width, 3], as floats, [..., 3, height, width]."""
        return faces.to(self.mean.dtype).movedim(-1, -3)

    def normalise(self, faces: Tensor) -> Tensor:
        return (self.planes(faces) - self.mean) / self.std

    def shared(self, faces: Tensor) -> Tensor:
        """What CORE and CD-Net's RGB stream read of these bytes: the trunk's maps, or the clips."""
        if self.trunk is None:
            return self.normalise(faces)
        return per_frame(self.trunk, self.planes(faces))

    def forward(self, faces: Tensor) -> Tensor:
        """Fake logits, [clips, frames, detectors], for bytes, [clips, frames, size, size, 3]."""
        shared = self.shared(faces)
        logits = []
        if self.core is not None:
            logits.append(self.core(shared))
        if self.cdnet is not None:
            logits.append(self.cdnet(self.normalise(faces), shared))
        # A video backbone gives fewer maps than frames; each map answers for the frames it covers.
        frames = faces.shape[1]
        spread = [
            fake_logit(each)[..., None].expand(-1, -1, frames // each.shape[1]).flatten(1)
            for each in logits
        ]
        return torch.stack(spread, dim=2)

    def activation_map(self, faces: Tensor) -> Tensor:
        """CORE's class activation maps, [faces, height, width], for [faces, size, size, 3]."""
        if self.core is None:
            raise ValueError("activation maps are CORE's, and this model holds only CD-Net")
        return self.core.activation_map(self.shared(faces[:, None]))[:, 0]
