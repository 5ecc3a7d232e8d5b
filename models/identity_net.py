"""The networks that turn an aligned face into a vector.

The default has the layout of dlib's face recogniser (King, 2017): a 29-layer ResNet, here with
its normalisation folded into the convolutions.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facesift.models.runtime import EngineError
from facesift.models.weights import load_weights

STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))
"""Channels and blocks of each stage. All but the first begin by halving the picture."""
DIMENSIONS = 128


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, halve: bool) -> None:
        super().__init__()
        self.halve = halve
        self.first = nn.Conv2d(inputs, outputs, 3, 2 if halve else 1, 0 if halve else 1)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(F.relu(self.first(x)))
        if self.halve:
            # The two paths can differ in size and in channels; zeros make up the difference.
            x = F.avg_pool2d(x, 2)
            y = F.pad(y, (0, x.shape[3] - y.shape[3], 0, x.shape[2] - y.shape[2]))
            x = F.pad(x, (0, 0, 0, 0, 0, y.shape[1] - x.shape[1]))
        return F.relu(x + y)


class FaceResNet(nn.Module):
    """Faces [N, 150, 150, 3], RGB from 0 to 255, to vectors [N, 128]."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([122.782, 117.001, 104.298]), persistent=False)
        channels = STAGES[0][0]
        self.stem = nn.Conv2d(3, channels, 7, stride=2)
        self.blocks = nn.Sequential()
        for stage, (width, depth) in enumerate(STAGES):
            for index in range(depth):
                self.blocks.append(Block(channels, width, halve=stage > 0 and index == 0))
                channels = width
        self.head = nn.Linear(channels, DIMENSIONS)

    def forward(self, faces: Tensor) -> Tensor:
        x = ((faces.float() - self.mean) / 256).permute(0, 3, 1, 2)
        x = F.max_pool2d(F.relu(self.stem(x)), 3, stride=2)
        return self.head(self.blocks(x).mean((2, 3)))


class FaceNet(nn.Module):
    """facenet-pytorch's InceptionResnetV1: faces [N, 160, 160, 3] to vectors [N, 512]."""

    def __init__(self, dataset: str, weights: Path | None) -> None:
        from facenet_pytorch import InceptionResnetV1

        super().__init__()
        self.network = InceptionResnetV1(pretrained=None if weights else dataset)
        if weights:
            state = torch.load(weights, map_location="cpu", weights_only=True)
            # The published files also hold the classifier that they were trained with.
            self.network.load_state_dict(
                {name: value for name, value in state.items() if not name.startswith("logits.")}
            )

    def forward(self, faces: Tensor) -> Tensor:
        return self.network(((faces.float() - 127.5) / 128).permute(0, 3, 1, 2).contiguous())


def load_embedder(name: str, weights: Path | None) -> nn.Module:
    """The embedder of that name with every one of its weights, or an EngineError."""
    try:
        if name == "default" and weights:
            network = FaceResNet()
            network.load_state_dict(load_weights(weights))
            return network.eval()
        return FaceNet(name, weights).eval()
    except Exception as error:  # torch.load raises almost anything for a file of another kind.
        cause = " ".join(str(error).split())[:120]
        raise EngineError(
            f"the {name} embedder cannot be loaded from {weights or 'its download'} ({cause}): "
            "set FACESIFT_EMBEDDER_WEIGHTS to a file of its weights"
        ) from error
