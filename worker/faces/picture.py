"""A picture at every scale, and the square windows that MTCNN's networks read from it.

Points are complex numbers, x + iy. A window is a centre and a side; the side's angle is its tilt.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from facesift.models.crop import Image

Points = NDArray[np.inexact]


@cache
def _grid(size: int) -> Points:
    steps = (np.arange(size) + 0.5) / size - 0.5
    return (steps + 1j * steps[:, None]).astype(np.complex64)


class Picture:
    """An RGB image and its successive halves, each made when first needed."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self._halves = [image]

    def halved(self, times: int) -> Image:
        while len(self._halves) <= times:
            last = self._halves[-1]
            height, width = max(1, last.shape[0] // 2), max(1, last.shape[1] // 2)
            even = last[: 2 * height, : 2 * width]
            half = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self._halves.append(np.asarray(half, np.uint8))
        return self._halves[times]

    def shrunk(self, step: int) -> Image:
        """The picture divided by the square root of two, `step` times."""
        image = self.halved(step // 2)
        if step % 2:
            return np.asarray(cv2.resize(image, None, fx=0.5**0.5, fy=0.5**0.5), np.uint8)
        return image

    def windows(self, centres: Points, sides: Points, size: int) -> Image:
        """[N, size, size, 3]. Each is read from the half that is nearest its scale."""
        levels = np.log2(np.maximum(1.2 * np.abs(sides) / size, 1)).astype(int)
        windows = np.empty((len(centres), size, size, 3), np.uint8)
        for level in set(levels.tolist()):
            chosen = levels == level
            origins = (centres[chosen] / 2**level - (0.5 + 0.5j)).astype(np.complex64)
            spans = (sides[chosen] / 2**level).astype(np.complex64)
            points = origins[:, None, None] + spans[:, None, None] * _grid(size)
            windows[chosen] = cv2.remap(
                self.halved(level),
                points.view(np.float32).reshape(-1, size, 2),
                None,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REFLECT,
            ).reshape(-1, size, size, 3)
        return windows
