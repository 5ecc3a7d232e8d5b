"""Brings a still face to life for a few frames: all the ways in which genuine footage changes."""

import cv2
import numpy as np
from numpy.random import Generator

from facesift.models.crop import Floats
from facesift.training.synthesis import masks
from facesift.training.synthesis.canvas import (
    EYE_GAP,
    GRID,
    SIDE,
    Face,
    Pixels,
    blur,
    displace,
    log_uniform,
    mix,
    smooth_noise,
)

TALKING = 0.75
"""The share of faces that speak."""


class Actor:
    """One take of one face. Distances are in pixels of the canvas."""

    def __init__(self, rng: Generator, face: Face, frames: int) -> None:
        self.rng, self.face = rng, face
        self.times_s = np.arange(frames) / rng.uniform(20, 32)

    def take(self) -> tuple[list[Pixels], list[Pixels]]:
        """The frames, and for each the flow by which its head was moved."""
        flows = self._head_flows()
        frames = [displace(*each) for each in zip(self._expressions(), flows, strict=True)]
        if self.rng.random() < 0.2:
            frames = self._shuttered(frames, flows)
        return self._lit(frames), flows

    def _wave(self, count: int, slowest_hz: float, fastest_hz: float) -> Floats:
        """[frames, count] smooth curves of about unit size."""
        rates = self.rng.uniform(slowest_hz, fastest_hz, (3, count))
        phases = self.times_s[:, None, None] * rates + self.rng.random((3, count))
        return np.asarray(np.sin(2 * np.pi * phases).sum(axis=1) * 0.8, np.float32)

    def _near(self, centre: Floats, width: float, height: float) -> Pixels:
        across, down = (
            np.exp(-(((GRID[0, :, 0] - middle) / (reach * EYE_GAP)) ** 2) / 2).astype(np.float32)
            for middle, reach in zip(centre, (width, height), strict=True)
        )
        return np.outer(down, across)

    def _head_flows(self) -> list[Pixels]:
        """The camera shakes; the head sways, rolls and turns, its nose further than its ears."""
        rng, points = self.rng, self.face.landmarks
        head = masks.head(rng, points)
        depth = self._near(points[2], 0.9, 1.3) + 0.35 * self._near(points[2], 0.2, 0.3)
        x, y = cv2.split(GRID / SIDE - 0.5)
        one, none = np.ones_like(x), np.zeros_like(x)
        rigid = np.array([(one, none), (none, one), (0.5 - y, x), (x / 2, y / 2)])
        fields = np.concatenate([rigid, rigid * head, rigid[:2] * depth * head])
        fields = np.ascontiguousarray(fields.transpose(0, 2, 3, 1))

        camera = self._wave(4, 0.2, 2) * log_uniform(rng, 0.2, 6) * (rng.random() < 0.4)
        if rng.random() < 0.3:
            # A hand, a stabiliser or a tracking crop moves the whole picture by fits.
            camera = camera + rng.normal(0, log_uniform(rng, 0.1, 1.5), camera.shape)
        energy = log_uniform(rng, 0.6, 13)
        sway = (self._wave(6, 0.2, 1.8) + 0.1 * self._wave(6, 2, 6)) * energy
        amounts = np.hstack([camera, sway * (1, 1, 1, 0.5, 0.7, 0.7)]).astype(np.float32)
        return list(np.tensordot(amounts - amounts.mean(axis=0), fields, 1))

    def _expressions(self) -> list[Pixels]:
        rng, points = self.rng, self.face.landmarks
        mouth, (x, y) = points[3:].mean(axis=0).astype(np.float32), cv2.split(GRID)
        half = max(float(points[4, 0] - points[3, 0]) / 2, 8)
        across, below = (x - mouth[0]) / half, y - mouth[1] - float(rng.normal(1, 1.5))
        lips = (1 - across**2).clip(0)
        # The lips part sharply, and the cheeks beside them stretch.
        chin = self._near(mouth + np.array([0, 15]), 0.65, 0.8)
        jaw = (below / (1 + 25 * (1 - lips))).clip(0, 1) * chin
        spread = across * self._near(mouth, 0.5, 0.35)
        upper = self._near(mouth - (0, 5), 0.35, 0.15)
        brows = sum(self._near(eye - (0, 13), 0.35, 0.2) for eye in points[:2])
        eyes = sum(self._near(eye, 0.13, 0.06) for eye in points[:2])
        lids = sum(self._near(eye, 0.22, 0.1) for eye in points[:2])
        muscles = smooth_noise(rng, 10, 2) * self._near(mouth, 0.6, 0.5)[..., None]

        vigour = log_uniform(rng, 1.3, 9) if rng.random() < TALKING else rng.uniform(0, 0.4)
        speech = self._wave(4, 1.5, 6) * vigour
        openings = (speech[:, 0] + vigour * rng.uniform(0, 1.5)).clip(0)
        frowns = self._wave(1, 0.5, 3)[:, 0] * log_uniform(rng, 0.1, 2)
        moments = np.arange(len(speech)) - rng.uniform(-1, len(speech))
        glances = np.tanh(moments * 1.5) * rng.normal(0, 1.5) * (rng.random() < 0.3)
        blinks = np.exp(-((moments / rng.uniform(1, 2.5)) ** 2)) * (rng.random() < 0.2)

        skin = np.array(cv2.mean(self.face.pixels[100:130, 70:140])[:3], np.float32)
        teeth = np.exp(-((below / rng.uniform(1, 5)) ** 2)) * lips * rng.uniform(0, 1.1)
        inside = (skin * rng.uniform(0.1, 0.45) + teeth[..., None] * skin.mean()).astype(np.float32)
        # Creases deepen and highlights wander with the muscles under them.
        creases = smooth_noise(rng, rng.integers(12, 50).item(), 1) * self._near(mouth, 0.6, 0.6)
        creases = creases[..., None] * log_uniform(rng, 0.002, 0.012)
        frames = []
        for said, opening, frown, glance, blink in zip(
            speech, openings, frowns, glances, blinks, strict=True
        ):
            sideways = spread * said[1] * 0.6 + eyes * float(glance)
            down = upper * said[2] * 0.3 - jaw * opening + brows * frown - lids * float(9 * blink)
            frame = displace(self.face.pixels, cv2.merge([sideways, down]) + muscles * said[3] / 4)
            frame *= 1 + creases * said[0]
            gap = np.minimum(below + 0.5, opening * lips - below).clip(0, 1) * (lips > 0)
            frames.append(mix(frame, inside, gap.astype(np.float32)))
        return frames

    def _shuttered(self, frames: list[Pixels], flows: list[Pixels]) -> list[Pixels]:
        """Whatever moves is smeared along its way."""
        steps = np.gradient(np.array(flows), axis=0) * self.rng.uniform(0.1, 0.35)
        pairs = zip(frames, steps, strict=True)
        return [(displace(frame, step) + displace(frame, -step)) / 2 for frame, step in pairs]

    def _lit(self, frames: list[Pixels]) -> list[Pixels]:
        """Shadows wander as a head turns, and lamps and exposure flicker over the whole scene."""
        rng = self.rng
        shade = smooth_noise(rng, rng.integers(3, 10).item(), 1)[..., None]
        wander = self._wave(1, 0.3, 2.5)[:, 0] * log_uniform(rng, 0.002, 0.03)
        lamp = rng.normal(0, log_uniform(rng, 0.002, 0.03), len(frames)) * (rng.random() < 0.15)
        near = blur(masks.head(rng, self.face.landmarks), 4)[..., None] * rng.random() + 0.5
        return [
            frame * (1 + shade * float(slow) + near * float(quick))
            for frame, slow, quick in zip(frames, wander, lamp, strict=True)
        ]
