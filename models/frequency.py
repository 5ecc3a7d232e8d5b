"""CD-Net's frequency input: a picture with its low DCT frequencies removed."""

import math

import torch
from torch import Tensor, nn


def dct_matrix(size: int) -> Tensor:
    """The orthonormal DCT-II, a frequency to a row."""
    index = torch.arange(size, dtype=torch.float64)
    matrix = torch.cos(math.pi * index[:, None] * (index + 0.5) / size) * math.sqrt(2 / size)
    matrix[0] /= math.sqrt(2)
    return matrix.float()


class HighPass(nn.Module):
    """Keeps the coefficients whose row plus column is at least half the size: F3-Net's high band.

    It subtracts the low band, which needs only half of each transform, and uses matrix products
    because TensorRT has no FFT.
    """

    basis: Tensor
    low: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        cut = size // 2
        index = torch.arange(cut)
        self.register_buffer("basis", dct_matrix(size)[:cut], persistent=False)
        self.register_buffer("low", (index[:, None] + index < cut).float(), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        coefficients = self.basis @ images @ self.basis.T
        return images - self.basis.T @ (coefficients * self.low) @ self.basis
