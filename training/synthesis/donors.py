"""Finds a face that resembles the one being forged, and bends it into place."""

import cv2
import numpy as np
from numpy.random import Generator

from facesift.training.synthesis.canvas import (
    GRID,
    MIDDLE,
    SIDE,
    Face,
    Pixels,
    blur,
    displace,
    grey,
    relit,
    resize,
    to_bytes,
)


def likeness(pixels: Pixels) -> Pixels:
    """A unit vector, near those of faces with the same pose, expression, spectacles and beard."""
    small = cv2.resize(np.log(grey(pixels)[MIDDLE] + 25), (18, 22), None, 0, 0, cv2.INTER_AREA)
    features = (small - blur(small, 3)).ravel()
    return features / (np.linalg.norm(features) + 1e-6)


def fitted(rng: Generator, donor: Face, face: Face) -> Pixels:
    """`donor` in the shape of `face`: first by the landmarks, and then by optical flow."""
    weights = 1 / (((GRID[4::8, 4::8, None] - face.landmarks) ** 2).sum(axis=3) + 100) ** 2
    coarse = weights @ (donor.landmarks - face.landmarks) / weights.sum(axis=2, keepdims=True)
    flow = resize(coarse.astype(np.float32), SIDE)
    placed = relit(displace(donor.pixels, flow), face.pixels, 12)
    greys = (to_bytes(resize(each[..., 1], SIDE // 2)) for each in (face.pixels, placed))
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(1)
    fine = resize(estimator.calc(*greys, None), SIDE) * 2  # type: ignore[call-overload]
    return displace(donor.pixels, flow + blur(fine, rng.uniform(4, 9)))
