"""CD-Net's Instance-Discrimination Module: equations 5 and 6 of the paper."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class Idm(nn.Module):
    """A cosine classifier whose two centres each move by a bias predicted from the instance.

    The biases start at zero, so while `bias` is frozen this is equation 5's normalised softmax.
    """

    def __init__(self, width: int, tau: float) -> None:
        super().__init__()
        self.tau = tau
        self.centres = nn.Parameter(normalize(torch.randn(2, width), dim=1))
        hidden = max(8, width // 8)
        last = nn.Linear(hidden, 2 * width, bias=False)
        nn.init.zeros_(last.weight)
        self.bias = nn.Sequential(nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), last)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Real and fake logits, [instances, 2], for [instances, width]."""
        centres = self.centres + self.bias(embeddings).unflatten(1, (2, -1))
        cosines = (normalize(centres, dim=2) * normalize(embeddings, dim=1)[:, None]).sum(dim=2)
        return self.tau * cosines
