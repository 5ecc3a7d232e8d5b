"""CD-Net: Adaptive Face Forgery Detection in Cross Domain (Song et al., 2022).

An RGB stream and a high-frequency stream see several faces of one person. Three DICMs join the
frames and the streams, and the IDM classifies each frame's max-pooled features.
"""

import torch
from torch import Tensor, nn

from facesift.models.backbones.base import Backbone, Features, per_frame
from facesift.models.dicm import Dicm
from facesift.models.frequency import HighPass
from facesift.models.idm import Idm
from facesift.schemas.manifest import CdNetSpec


class CdNet(nn.Module):
    def __init__(
        self, spec: CdNetSpec, rgb: Backbone, frequency: Backbone | None, frames: int, size: int
    ) -> None:
        """`frames` is the number of maps in the backbones' stages; `size` is the crop's side."""
        super().__init__()
        self.streams: list[Backbone] = [rgb] if frequency is None else [rgb, frequency]
        self.rgb, self.frequency = rgb, frequency
        self.high_pass = HighPass(size)
        self.dicms = nn.ModuleList(
            Dicm(channels, spec.reduction, frames, frequency is not None)
            for channels in (rgb.channels[:-1] if spec.dicm else ())
        )
        width = rgb.channels[-1] * len(self.streams)
        self.head = Idm(width, spec.tau) if spec.idm else nn.Linear(width, 2)

    def represent(self, clips: Tensor, trunk_maps: Tensor | None = None) -> Tensor:
        """[clips, frames, width]. The RGB stream reads `trunk_maps` where a trunk is shared."""
        features: list[Features] = [(clips if trunk_maps is None else trunk_maps,)]
        if self.frequency is not None:
            features.append((per_frame(self.high_pass, clips),))
        for index in range(len(self.rgb.channels)):
            features = [s.stage(index, f) for s, f in zip(self.streams, features, strict=True)]
            if index < len(self.dicms):
                refined = self.dicms[index](*(f[0] for f in features))
                features = [(maps, *f[1:]) for maps, f in zip(refined, features, strict=True)]
        # amax, because TensorRT has no converter for adaptive max pooling.
        return torch.cat([f[0].amax(dim=(3, 4)) for f in features], dim=2)

    def forward(self, clips: Tensor, trunk_maps: Tensor | None = None) -> Tensor:
        """Real and fake logits, [clips, frames, 2]."""
        return per_frame(self.head, self.represent(clips, trunk_maps))
