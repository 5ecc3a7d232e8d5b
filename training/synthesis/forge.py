"""Forges a face so that it bears one trace of forgery, and no other.

A forgery with several traces teaches only the easiest of them, and a real tool may lack just that
one. So each trace is drawn alone, and has its own output in the detector, which also keeps "softer
than its surroundings" and "sharper than its surroundings" from cancelling.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from facesift.training.synthesis import masks
from facesift.training.synthesis.canvas import (
    GRID,
    SIDE,
    Face,
    Pixels,
    displace,
    grey,
    mix,
    relit,
    sharpen,
    smooth_noise,
    smooth_skin,
    softened,
    spoken,
)
from facesift.training.synthesis.donors import fitted


@dataclass(frozen=True)
class Forger:
    """Each method gives the whole canvas altered; a trace's mask chooses the part that is kept."""

    rng: Generator
    face: Face
    find_donor: Callable[[], Face]
    """Gives the sharp face of someone who resembles the face being forged."""

    def shifted(self) -> Pixels:
        """Self-blending (Shiohara and Yamasaki, 2022): a little out of place and off colour."""
        rng, own = self.rng, self.face.pixels
        mean = np.array(cv2.mean(own)[:3])
        saturation = rng.normal(0, 0.18)
        matrix = (np.eye(3) * (1 + saturation) - saturation / 3) * rng.normal(1, 0.15)
        target = mean * (rng.normal(1, 0.07) + rng.normal(0, 0.035, 3))
        shift = (GRID - SIDE / 2) * rng.uniform(-0.05, 0.05, 2) + rng.uniform(-1, 1, 2) * (4, 2.5)
        moved = displace(own, shift + smooth_noise(rng, 6, 2) * rng.uniform(0, 2.5))
        return cv2.transform(moved, np.column_stack([matrix, target - matrix @ mean]))

    def misshapen(self) -> Pixels:
        """The eyes, brows, nose and mouth each stretched and moved by themselves."""
        points, flow = self.face.landmarks, np.zeros_like(GRID)
        for centre in (*points[:3], *(points[:2] - (0, 16)), points[3:].mean(axis=0)):
            offset = (GRID - centre).astype(np.float32)
            near = np.exp(-np.einsum("yxc,yxc->yx", offset, offset) / self.rng.uniform(130, 500))
            bend = self.rng.normal(0, ((0.22,), (0.22,), (2,)), (3, 2)).astype(np.float32)
            flow += near[..., None] * (offset @ bend[:2] + bend[2])
        return displace(self.face.pixels, flow)

    def soft(self) -> Pixels:
        return softened(self.rng, self.face.pixels, 50, 140)

    def smooth(self) -> Pixels:
        """A decoder keeps the edges, and loses the texture between them."""
        return smooth_skin(self.face.pixels, self.rng.uniform(7, 18), int(self.rng.integers(2, 6)))

    def flat(self) -> Pixels:
        return sharpen(self.face.pixels, self.rng.uniform(3, 14), -self.rng.uniform(0.2, 0.5))

    def harsh(self) -> Pixels:
        return sharpen(self.face.pixels, self.rng.uniform(2, 14), self.rng.uniform(0.3, 0.8))

    def pasted(self) -> Pixels:
        """Another face, with little done to fit it in."""
        donor = self.find_donor().pixels if self.rng.random() < 0.5 else self._donor()
        return relit(donor, self.face.pixels, self.rng.uniform(15, 40))

    def swapped(self) -> Pixels:
        """Another face, in this one's shape and light."""
        return relit(self._donor(), self.face.pixels, self.rng.uniform(3, 10))

    def ghosted(self) -> Pixels:
        """Part of the way to another face, as when a swap keeps much of its target."""
        own = self.face.pixels
        return own + (relit(self._donor(), own, 10) - own) * float(self.rng.uniform(0.35, 0.65))

    def tinted(self) -> Pixels:
        """This face in another's colours: their lips, eyes and complexion."""
        donor = relit(self._donor(), self.face.pixels, 30)
        return donor - grey(donor) + grey(self.face.pixels)

    def restored(self) -> Pixels:
        """Crisp eyes and lips on even skin, as a face restorer leaves them."""
        rng, own = self.rng, self.face.pixels
        source = relit(self._donor(), own, rng.uniform(4, 10)) if rng.random() < 0.7 else own
        even = smooth_skin(source, rng.uniform(5, 16), 4)
        return sharpen(even, rng.uniform(1, 2), rng.uniform(0.3, 0.9))

    def mumbled(self) -> Pixels:
        """Lips that have moved, drawn at a low resolution."""
        return softened(self.rng, spoken(self.rng, self.face).pixels, 45, 110)

    def dubbed(self) -> Pixels:
        """A mouth between several, as a network draws one that it is unsure of."""
        own = self.face.pixels
        others = relit((self._donor() + self._donor()) / 2, own, self.rng.uniform(5, 10))
        return own + (others - own) * float(self.rng.uniform(0.5, 1))

    def redrawn(self) -> Pixels:
        """By a generative network. Here the donor is this same face, as `Redraws` gives it."""
        return self.find_donor().pixels

    def _donor(self) -> Pixels:
        return fitted(self.rng, self.find_donor(), self.face)


@dataclass(frozen=True)
class Trace:
    alter: Callable[[Forger], Pixels]
    region: masks.Region
    weight: int
    """How often it is drawn, beside the others."""

    def forge(self, forger: Forger) -> tuple[Pixels, Pixels]:
        """The forged face, and the mask of what was replaced."""
        mask = self.region(forger.rng, forger.face.landmarks)
        return mix(forger.face.pixels, self.alter(forger).astype(np.float32), mask), mask


TRACES = (
    Trace(Forger.shifted, masks.face, 10),
    Trace(Forger.misshapen, masks.head, 2),
    Trace(Forger.soft, masks.face, 10),
    Trace(Forger.smooth, masks.face, 7),
    Trace(Forger.flat, masks.face, 2),
    Trace(Forger.harsh, masks.face, 4),
    Trace(Forger.pasted, masks.face, 10),
    Trace(Forger.swapped, masks.face, 9),
    Trace(Forger.swapped, masks.features, 2),
    Trace(Forger.ghosted, masks.face, 6),
    Trace(Forger.tinted, masks.face, 7),
    Trace(Forger.restored, masks.face, 8),
    Trace(Forger.mumbled, masks.mouth, 16),
    Trace(Forger.dubbed, masks.mouth, 7),
    Trace(Forger.redrawn, masks.face, 25),
    Trace(Forger.redrawn, masks.mouth, 6),
)
"""In the order of CORE's outputs, after the first, which is real."""
