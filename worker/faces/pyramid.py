"""Packs every scale of a picture into one canvas, cut into equal tiles: one batch for P-Net."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from facesift.models.crop import Image
from facesift.models.mtcnn import OVERLAP, TILE, WINDOW
from facesift.worker.faces.picture import Picture, Points

MARGIN = 2
"""How far a window may hang over the picture's edge, so that close-ups are found."""
CELLS = TILE // 2


@dataclass(frozen=True)
class Pyramid:
    """Where each scale lies in the canvas, and which window of the picture each cell judges."""

    canvas_shape: tuple[int, int, int]
    places: list[tuple[int, int, int, int, int]]
    """Step, top, left, height and width of each scale."""
    used: NDArray[np.bool_]
    """[rows, columns]: the tiles that hold any of the picture."""
    centres: Points
    sides: Points
    """[tiles, CELLS, CELLS], in the picture's pixels. The side is 0 between scales."""

    def tiles(self, picture: Picture) -> Image:
        canvas = np.full(self.canvas_shape, 128, np.uint8)
        for step, top, left, height, width in self.places:
            scaled = picture.shrunk(step)[:height, :width]
            canvas[top : top + height, left : left + width] = scaled
        tile = (TILE + OVERLAP, TILE + OVERLAP, 3)
        return sliding_window_view(canvas, tile)[::TILE, ::TILE, 0][self.used]


@lru_cache(maxsize=16)
def pyramid(height: int, width: int, first_step: int) -> Pyramid | None:
    """The layout for pictures of one size; None if they are too small to hold a face."""
    places: list[tuple[int, int, int, int, int]] = []
    top = left = bottom = right = MARGIN
    for step in range(first_step, 64):
        h, w = (int((n >> step // 2) * 0.5 ** (step % 2 / 2)) for n in (height, width))
        if min(h, w) + 2 * MARGIN < WINDOW:
            break
        # The two largest scales fill the first shelf, and all the others fit on a second.
        if len(places) == 2:
            top, left = bottom, MARGIN
        places.append((step, top, left, h, w))
        left += w + w % 2 + MARGIN
        bottom, right = max(bottom, top + h + h % 2 + MARGIN), max(right, left)
    if not places:
        return None

    rows, columns = (-(-(extent - OVERLAP) // TILE) for extent in (bottom, right))
    centres = np.zeros((rows * CELLS, columns * CELLS), np.complex64)
    sides = np.zeros(centres.shape, np.float32)
    for step, top, left, h, w in places:
        ys, xs = (np.arange(-MARGIN, n + MARGIN - WINDOW + 1, 2) + WINDOW / 2 for n in (h, w))
        y, x = (top - MARGIN) // 2, (left - MARGIN) // 2
        cells = np.s_[y : y + len(ys), x : x + len(xs)]
        centres[cells] = (xs + 1j * ys[:, None]) * 2 ** (step / 2)
        sides[cells] = WINDOW * 2 ** (step / 2)
    tiled = (rows, CELLS, columns, CELLS)
    tile_centres, tile_sides = (a.reshape(tiled).swapaxes(1, 2) for a in (centres, sides))
    used = np.asarray(tile_sides.any(axis=(2, 3)))
    shape = (rows * TILE + OVERLAP, columns * TILE + OVERLAP, 3)
    return Pyramid(shape, places, used, tile_centres[used], tile_sides[used])
