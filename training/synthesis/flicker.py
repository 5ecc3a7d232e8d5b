"""The ways in which a face that is drawn frame by frame fails to follow from itself.

Each alters every frame all over, and a mask chooses the part that is kept. A `strength` of 1 is
barely seen. Faces that tremble or wobble are left out: real ones do that when they speak.
"""

import cv2
import numpy as np
from numpy.random import Generator

from facesift.training.synthesis.canvas import (
    SIDE,
    Pixels,
    blur,
    displace,
    log_uniform,
    resize,
    speckle,
)


def recoloured(rng: Generator, frames: list[Pixels], strength: float) -> list[Pixels]:
    """Matched in colour and light to each frame alone."""
    cells, tint = rng.integers(2, 14).item(), rng.uniform(0.1, 0.7)
    return [frame * (1 + speckle(rng, cells, tint) * (0.008 * strength)) for frame in frames]


def regenerated(rng: Generator, frames: list[Pixels], strength: float) -> list[Pixels]:
    """Through a small random network, which turns slight changes of place into ones of colour."""
    side = rng.integers(12, 52).item()
    first = rng.normal(0, log_uniform(rng, 0.03, 0.15), (4, 3))
    second = rng.normal(0, rng.uniform(0.2, 1), (3, 4)) + rng.normal(0, 0.7, 4)

    def redrawn(frame: Pixels) -> Pixels:
        shift = rng.normal(0, 1, 2)
        small = resize(displace(frame, shift), side)
        hidden = np.sin(cv2.transform(small - blur(small, 2), first))
        change = resize(cv2.transform(hidden, second * 1.5 * strength), SIDE, cv2.INTER_CUBIC)
        return frame + displace(change, -shift)

    return [redrawn(frame) for frame in frames]


FLICKERS = {recoloured: 0.7, regenerated: 0.3}
"""With the share of forgeries that bear each."""
