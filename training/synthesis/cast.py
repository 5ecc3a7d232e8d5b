"""The real faces that synthesis draws on: whom to forge, and who resembles them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from facesift.models.crop import Floats, Image, crop_matrix
from facesift.schemas.manifest import Crop
from facesift.training.synthesis import upload
from facesift.training.synthesis.canvas import (
    SIDE,
    Face,
    Pixels,
    align,
    alignment,
    detail,
    log_uniform,
    relit,
    softened,
    turn,
)
from facesift.training.synthesis.donors import likeness

SHARP_BIAS = 3
"""A face is drawn by this power of its rank in detail: it can be blurred, but not sharpened."""
CROWDS = (15, 3000)
MARGIN_WEIGHT = 2
"""How much oftener a face is drawn if its picture fills the canvas. FairFace's do not."""
REFLECTED = 0.75
"""Of those that do not, the share continued by reflection. The rest are padded as in serving."""
FRONTAL, PROFILE_WEIGHT = 0.25, 0.1
"""Videos show more frontal faces than snapshots do, so a face turned further is drawn less."""


class Portrait(Protocol):
    @property
    def landmarks(self) -> Floats: ...

    def read(self) -> Image: ...


def _survey(portrait: Portrait) -> tuple[float, Pixels, float]:
    """A face's detail, its likeness, and the weight that its margin and its pose give it."""
    picture, landmarks = portrait.read(), portrait.landmarks
    face = align(picture, landmarks)
    roomy = min(picture.shape[:2]) * np.hypot(*alignment(landmarks)[0, :2]) >= SIDE
    pose = PROFILE_WEIGHT + np.exp(-((turn(face.landmarks) / FRONTAL) ** 2))
    return detail(face.pixels), likeness(face.pixels), pose * (MARGIN_WEIGHT if roomy else 1)


class Cast:
    def __init__(self, portraits: Sequence[Portrait]) -> None:
        self.portraits = portraits
        details, looks, fitness = zip(*map(_survey, portraits), strict=True)
        rank = (np.argsort(np.argsort(details)) + 1) / len(details)
        weights = rank**SHARP_BIAS * fitness
        self.chances = np.cumsum(weights) / np.sum(weights)
        self.sharp = np.flatnonzero(rank > 0.6)
        self.looks = np.array(looks)

    def draw(self, rng: Generator) -> tuple[int, bool, Face]:
        """Someone's number, whether they are mirrored, and their face as it was filmed."""
        chosen = min(int(np.searchsorted(self.chances, rng.random())), len(self.portraits) - 1)
        mirror = bool(rng.random() < 0.5)
        face = self.face(chosen, mirror, rng.random() < REFLECTED)
        return chosen, mirror, upload.filmed(rng, face)

    def face(self, index: int, mirror: bool, reflect: bool = True) -> Face:
        portrait = self.portraits[index]
        return align(portrait.read(), portrait.landmarks, mirror, reflect)

    def donors(self, rng: Generator, index: int) -> NDArray[np.intp]:
        """The most alike of a crowd: a large one gives a convincing swap, a small one a crude."""
        crowd = rng.choice(self.sharp, int(log_uniform(rng, *CROWDS)))
        alike = np.where(crowd == index, -1, self.looks[crowd] @ self.looks[index])
        return crowd[np.argsort(-alike)[:3]]

    def obstacle(self, rng: Generator, behind: Pixels) -> Pixels:
        """The edge of another picture, to hold before a face."""
        other = self.face(int(rng.choice(self.sharp)), mirror=False).pixels
        if rng.random() < 0.5:
            # A hand has the face's own colours.
            other = relit(other, behind, 60)
        return softened(rng, np.roll(other, SIDE // 2, axis=(0, 1)), 40, SIDE)


def framing(rng: Generator, crop: Crop, face: Face, side: int) -> Floats:
    """The serving crop of the canvas at `side`, from landmarks as unsteady as a detector's."""
    centre = face.landmarks.mean(axis=0)
    points = centre + (face.landmarks - centre) * rng.uniform(0.92, 1.04)
    points = (points + rng.normal(0, 2, (5, 2)) + rng.normal(0, 1.6, 2)) * side / SIDE
    box = np.array([0.23, 0.15, 0.77, 0.85]) * side
    return crop_matrix(crop, box, points, (side, side))
