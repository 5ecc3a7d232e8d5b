"""What changes in a face over three neighbouring frames, beyond what its movement explains.

A camera's frames follow from one another. A forger draws each frame anew, so a forged face
flickers against the head around it. Training and serving both call this.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from facesift.models.crop import Image

BURST = 3
"""Neighbouring frames that are compared."""
SIDE = 56
ZERO = 128
"""The byte that stands for no change."""
TYPICAL = 0.52
"""The softplus of a genuine face's logit, which counts neither for nor against it."""
REPEATED = 0.25
"""A frame is a repeat if it differs from one neighbour by under this share of the other step."""

_FINE = 3 * SIDE
_GRID = np.dstack(np.meshgrid(*[np.arange(_FINE, dtype=np.float32)] * 2))
# Luma, and twice the red and the blue difference, which change less.
_COLOURS = np.array([[0.299, 0.587, 0.114], [1, -0.837, -0.163], [-0.337, -0.663, 1]], np.float32)


def is_usable(burst: Sequence[Image]) -> bool:
    """Whole, and without the repeats that a change of frame rate leaves: they look like flicker."""
    steps = [cv2.norm(*pair, cv2.NORM_L1) for pair in pairwise(burst)]
    return len(burst) == BURST and min(steps) > REPEATED * max(steps)


def residue(burst: Sequence[Image]) -> Image:
    """[SIDE, SIDE, 3]: how the middle crop differs from the others, once they are moved on to it.

    All three are cut from the same place in their frames.
    """
    before, now, after = (
        cv2.resize(crop, (_FINE, _FINE), interpolation=cv2.INTER_AREA) for crop in burst
    )
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    grey, change = cv2.cvtColor(now, cv2.COLOR_RGB2GRAY), now * np.float32(-2)
    for other in (before, after):
        flow = estimator.calc(grey, cv2.cvtColor(other, cv2.COLOR_RGB2GRAY), None)  # type: ignore[call-overload]
        places = _GRID + cv2.blur(flow, (9, 9))
        change += cv2.remap(other, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    coarse = cv2.transform(cv2.resize(change, (SIDE, SIDE), interpolation=cv2.INTER_AREA), _COLOURS)
    # A change of one grey level matters, and one of fifty only says that the flow has failed.
    return np.asarray((ZERO + 0.5 + 28 * np.arcsinh(coarse)).clip(1, 255), np.uint8)


def evidence(logit: float) -> float:
    """Flicker speaks against a face, but calm says little for it: many forgeries are calm too."""
    return float(np.logaddexp(0, logit)) - TYPICAL
