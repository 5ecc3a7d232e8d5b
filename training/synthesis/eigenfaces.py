"""A linear face generator.

Like the decoder of a swap or lip-sync model, it redraws a face from a short code: the result is a
plausible, too regular face that has lost what was particular to the original.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator

from facesift.training.synthesis.canvas import SIDE, Pixels, resize

WORKING_SIDE = 80
COMPONENTS = 500


class Eigenfaces:
    def __init__(self, faces: Sequence[Pixels]) -> None:
        """`faces` are aligned, at `WORKING_SIDE`."""
        rows = torch.from_numpy(np.stack([self._standard(face)[0] for face in faces]))
        mean = rows.mean(dim=0)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            basis = torch.svd_lowrank(rows - mean, q=min(COMPONENTS, len(rows)))[2]
        self.mean, self.basis = mean.numpy(), basis.T.contiguous().numpy()

    @staticmethod
    def _standard(face: Pixels) -> tuple[Pixels, Pixels, float]:
        grey = face.mean(axis=2)
        level, spread = grey.mean(), float(grey.std()) + 1
        return ((grey - level) / spread).ravel(), face - grey[..., None] + level, spread

    def redraw(self, rng: Generator, pixels: Pixels) -> Pixels:
        row, colour, spread = self._standard(resize(pixels, WORKING_SIDE))
        basis = self.basis[: max(1, int(len(self.basis) * rng.uniform(0.35, 1)))]
        grey = (self.mean + (basis @ (row - self.mean)) @ basis).reshape(WORKING_SIDE, -1, 1)
        return resize(grey * spread + cv2.GaussianBlur(colour, (0, 0), 0.8), SIDE, cv2.INTER_CUBIC)
