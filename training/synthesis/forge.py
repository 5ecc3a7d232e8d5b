"""Four families of forgery, each imitating the traces of one kind of tool.

The detector names the family as well as saying fake. With one shared output, "softer than its
surroundings" and "sharper than its surroundings" would cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.random import Generator

from facesift.training.synthesis import masks
from facesift.training.synthesis.canvas import (
    GRID,
    SIDE,
    Face,
    Pixels,
    blur,
    displace,
    mix,
    resize,
    sharpen,
    smooth_noise,
    smooth_skin,
    spoken,
    to_bytes,
)
from facesift.training.synthesis.eigenfaces import Eigenfaces


class Family(IntEnum):
    REAL = 0
    BLENDED = 1
    """A face pasted with a seam, or a mismatch of colour or shape: graphics and early swaps."""
    GENERATED = 2
    """A face redrawn by a network: neural swaps and re-enactment."""
    LIP_SYNC = 3
    RESTORED = 4
    """A swap finished by a face restorer, and so cleaner than the footage around it."""


@dataclass(frozen=True)
class Forgery:
    real: Pixels
    fake: Pixels
    mask: Pixels


@dataclass(frozen=True)
class Forger:
    rng: Generator
    eigenfaces: Eigenfaces
    find_donor: Callable[[], Face]
    """Gives someone else's sharp face, in the pose of the face being forged."""

    def forge(self, family: Family, face: Face) -> Forgery:
        return {
            Family.BLENDED: self._blended,
            Family.GENERATED: self._generated,
            Family.LIP_SYNC: self._lip_sync,
            Family.RESTORED: self._restored,
        }[family](face)

    def _blended(self, face: Face) -> Forgery:
        """Self-blending (Shiohara and Yamasaki, 2022), or the same with another person's face."""
        rng, real = self.rng, face.pixels
        mask = masks.face(rng, face.landmarks)
        if rng.random() < 0.18:
            source = self._relit(self._reshaped(self._donor(face)), real, rng.uniform(8, 40))
            source = self._recoloured(source, 0.5)
        else:
            source = self._recoloured(self._reshaped(real), rng.uniform(0.3, 1.5))
            if rng.random() < 0.25:
                real, source = source, real
        # Either side may be the softer one, so that blur alone does not mean fake.
        kind = rng.random()
        if kind < 0.35:
            source = self._softened(source, 55, 150)
        elif kind < 0.55:
            source = sharpen(source, rng.uniform(0.8, 2), rng.uniform(0.3, 1))
        elif kind < 0.65:
            real = self._softened(real, 55, 130)
        return Forgery(real, mix(real, source, mask * min(1, rng.uniform(0.55, 1.5))), mask)

    def _generated(self, face: Face) -> Forgery:
        rng, real = self.rng, face.pixels
        source = self._drawn(face, donor_chance=0.18)
        if rng.random() < 0.5:
            source = self._recoloured(source, 0.45)
        mask = masks.face(rng, face.landmarks)
        return Forgery(real, mix(real, source, mask), mask)

    def _lip_sync(self, face: Face) -> Forgery:
        rng, real = self.rng, face.pixels
        source = self._drawn(spoken(rng, face), donor_chance=0.25)
        if rng.random() < 0.4:
            source = self._recoloured(source, 0.3)
        mask = masks.mouth(rng, face.landmarks)
        return Forgery(real, mix(real, source, mask), mask)

    def _restored(self, face: Face) -> Forgery:
        """Crisp eyes and lips on even skin, in footage that is softer or noisier."""
        rng = self.rng
        real = self._softened(face.pixels, 70, 170)
        real = real + blur(smooth_noise(rng, SIDE // 2, 1), 0.5)[..., None] * rng.uniform(0, 3)
        source = face.pixels
        if rng.random() < 0.25:
            source = self._relit(self._donor(face), source, rng.uniform(4, 9))
        source = smooth_skin(source, rng.uniform(4, 12), rng.integers(3, 7).item())
        source = sharpen(source, rng.uniform(0.8, 1.6), rng.uniform(0, 0.6))
        mask = masks.face(rng, face.landmarks)
        return Forgery(real, mix(real, source, mask), mask)

    def _drawn(self, face: Face, donor_chance: float) -> Pixels:
        """The face as a generator might draw it: less texture, and features slightly amiss."""
        rng, source = self.rng, face.pixels
        if rng.random() < donor_chance:
            donor = self._relit(self._donor(face), source, rng.uniform(4, 14))
            source = source + (donor - source) * float(rng.uniform(0.5, 1))
        elif rng.random() < 0.6:
            source = displace(source, smooth_noise(rng, rng.integers(8, 22).item(), 2) * 1.3)
        kind = rng.random()
        if kind < 0.3:
            redrawn = self.eigenfaces.redraw(rng, source)
            source = source + (redrawn - source) * float(rng.uniform(0.55, 1))
        elif kind < 0.6:
            source = smooth_skin(source, rng.uniform(4, 18), rng.integers(2, 6).item())
            source = self._softened(source, 90, SIDE)
        elif kind < 0.9:
            source = self._softened(source, 50, 150)
        if rng.random() < 0.3:
            source = sharpen(source, rng.uniform(1.5, 3), rng.uniform(0.3, 1))
        return source

    def _donor(self, face: Face) -> Pixels:
        """Another person's face, bent onto this one by its landmarks and then by optical flow."""
        donor = self.find_donor()
        weights = 1 / (((GRID[4::8, 4::8, None] - face.landmarks) ** 2).sum(axis=3) + 100) ** 2
        coarse = weights @ (donor.landmarks - face.landmarks) / weights.sum(axis=2, keepdims=True)
        flow = resize(coarse.astype(np.float32), SIDE)
        placed = self._relit(displace(donor.pixels, flow), face.pixels, 12)
        greys = (to_bytes(resize(each[..., 1], SIDE // 2)) for each in (face.pixels, placed))
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        estimator.setFinestScale(1)
        fine = resize(estimator.calc(*greys, None), SIDE) * 2  # type: ignore[call-overload]
        return displace(donor.pixels, flow + blur(fine, self.rng.uniform(4, 9)))

    @staticmethod
    def _relit(source: Pixels, target: Pixels, sigma: float) -> Pixels:
        """`source` with the colour and lighting that `target` has at scales above `sigma`."""
        return (source + 25) * (
            (blur(target, sigma) + 25) / (blur(source, sigma) + 25).clip(1)
        ) - 25

    def _reshaped(self, pixels: Pixels) -> Pixels:
        rng = self.rng
        shift = (GRID - SIDE / 2) * rng.uniform(-0.05, 0.05, 2) + rng.uniform(-1, 1, 2) * (5, 3)
        return displace(pixels, shift + smooth_noise(rng, 6, 2) * rng.uniform(0, 2.5))

    def _recoloured(self, pixels: Pixels, strength: float) -> Pixels:
        rng = self.rng
        mean = np.array(cv2.mean(pixels)[:3])
        saturation = rng.normal(0, 0.12) * strength
        matrix = (np.eye(3) * (1 + saturation) - saturation / 3) * (
            1 + rng.normal(0, 0.1) * strength
        )
        target = mean * (1 + (rng.normal(0, 0.05) + rng.normal(0, 0.025, 3)) * strength)
        return cv2.transform(pixels, np.column_stack([matrix, target - matrix @ mean]))

    def _softened(self, pixels: Pixels, lowest: int, highest: int) -> Pixels:
        side = int(np.exp(self.rng.uniform(np.log(lowest), np.log(highest))))
        method = self.rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
        return resize(resize(pixels, side), SIDE, int(method))
