"""CORE: Consistent Representation Learning for Face Forgery Detection (Ni et al., 2022).

The network is a plain encoder and a linear classifier. What makes it CORE is the loss, which pulls
the representations of two views of a face together.
"""

from torch import Tensor, nn


def fake_logit(logits: Tensor) -> Tensor:
    """Log odds of any forgery against real, from class logits whose first is real."""
    return logits[..., 1:].logsumexp(dim=-1) - logits[..., 0]


class Core(nn.Module):
    def __init__(self, encoder: nn.Module, channels: int, families: int = 1) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = nn.Linear(channels, 1 + families)

    def represent(self, clips: Tensor) -> Tensor:
        """[clips, frames, channels]: the vectors that the consistency loss compares."""
        maps: Tensor = self.encoder(clips)
        return maps.mean(dim=(3, 4))

    def forward(self, clips: Tensor) -> Tensor:
        """Class logits, [clips, frames, classes]: real, then each kind of forgery."""
        return self.classifier(self.represent(clips))

    def activation_map(self, clips: Tensor) -> Tensor:
        """[clips, frames, height, width]: the fake logit that each place would give alone."""
        return fake_logit(self.classifier(self.encoder(clips).permute(0, 1, 3, 4, 2)))
