"""CD-Net's motion stream, which is not in the paper: from a burst's residue to a logit."""

from torch import Tensor, nn

from facesift.models.motion import ZERO

WIDTH = 48


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3, gap: int = 1) -> nn.Module:
    padding = (kernel - 1) // 2 * gap
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class MotionNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        narrow = WIDTH // 2
        self.stem = nn.Sequential(
            _layer(3, narrow, stride=2, kernel=4),
            _layer(narrow, narrow),
            _layer(narrow, WIDTH, stride=2),
            _layer(WIDTH, WIDTH),
        )
        self.overall = nn.Conv2d(WIDTH, WIDTH, 1)
        self.compare = _layer(WIDTH, WIDTH, gap=2)
        self.top = nn.Sequential(_layer(WIDTH, WIDTH, stride=2), _layer(WIDTH, WIDTH))
        self.classifier = nn.Linear(WIDTH, 1)

    def maps(self, residues: Tensor) -> Tensor:
        """Each place is seen beside the whole crop, since all of a noisy picture flickers."""
        scaled = (residues.to(self.classifier.weight.dtype) - ZERO) / 32
        maps = self.stem(scaled.movedim(-1, 1))
        return maps + self.compare(maps + self.overall(maps.mean(dim=(2, 3), keepdim=True)))

    def classify(self, maps: Tensor) -> Tensor:
        return self.classifier(self.top(maps).mean(dim=(2, 3)))

    def forward(self, residues: Tensor) -> Tensor:
        """Fake logits, [bursts, 1], for bytes, [bursts, side, side, 3]."""
        return self.classify(self.maps(residues))
