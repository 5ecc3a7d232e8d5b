"""An endless supply of real clips, each with a forgery of itself."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from facesift.models.crop import Floats, Image, crop_matrix, warp
from facesift.schemas.manifest import Crop
from facesift.training.recipe import sample_rng
from facesift.training.synthesis import upload
from facesift.training.synthesis.canvas import (
    SIDE,
    Face,
    Pixels,
    align,
    alignment,
    detail,
    displace,
    log_uniform,
    mix,
    relit,
    resize,
    smooth_noise,
    softened,
)
from facesift.training.synthesis.donors import likeness
from facesift.training.synthesis.forge import TRACES, Forger, Trace
from facesift.training.synthesis.masks import obstacle

# A forgery that changes its region by fewer grey levels than this would only be a wrong label.
LEAST_CHANGE = 1.5
SHARP_BIAS = 3
"""A face is drawn by this power of its rank in detail: it can be blurred, but not sharpened."""
CROWDS = (15, 3000)
MARGIN_WEIGHT = 2
"""How much oftener a face is drawn if its picture fills the canvas. FairFace's do not."""
REFLECTED = 0.75
"""Of those that do not, the share continued by reflection. The rest are padded as in serving."""
OBSTRUCTED = 0.04
MASK_SIDE = 48


class Portrait(Protocol):
    @property
    def landmarks(self) -> Floats: ...

    def read(self) -> Image: ...


def _survey(portrait: Portrait) -> tuple[float, Pixels, bool]:
    """A face's detail, its likeness, and whether its picture has room for the whole canvas."""
    picture, landmarks = portrait.read(), portrait.landmarks
    pixels = align(picture, landmarks).pixels
    roomy = min(picture.shape[:2]) * np.hypot(*alignment(landmarks)[0, :2]) >= SIDE
    return detail(pixels), likeness(pixels), bool(roomy)


class Pairs(Dataset[dict[str, Tensor]]):
    """Item `i` depends only on the seed and `i`."""

    def __init__(
        self, portraits: Sequence[Portrait], crop: Crop, frames: int, views: int, seed: int
    ) -> None:
        self.portraits, self.crop, self.seed = portraits, crop, seed
        self.frames, self.views = frames, views
        details, looks, roomy = zip(*map(_survey, portraits), strict=True)
        rank = (np.argsort(np.argsort(details)) + 1) / len(details)
        weights = rank**SHARP_BIAS * np.where(roomy, MARGIN_WEIGHT, 1)
        self.chances = np.cumsum(weights) / np.sum(weights)
        self.sharp = np.flatnonzero(rank > 0.6)
        self.looks = np.array(looks)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        """Real first, then fake: `faces` [2, views, frames, size, size, 3], `masks`, `labels`."""
        rng = sample_rng(self.seed, index)
        kind = int(rng.choice(len(TRACES), p=[trace.share for trace in TRACES]))
        for _ in range(4):
            face, clips, mask = self._forge(rng, TRACES[kind])
            change = np.abs(clips[1][0] - clips[0][0]).mean(axis=2)
            if (change * mask).sum() > LEAST_CHANGE * mask.sum():
                break
        # Good footage gets good forgeries. Otherwise sharpness itself would count as proof.
        damage = rng.beta(0.4, 2.2)
        strength = float(min(1, rng.uniform(0.35, 1.1) + damage))
        clips[1] = [real + (fake - real) * strength for real, fake in zip(*clips, strict=True)]
        if rng.random() < OBSTRUCTED:
            clips = self._obstructed(rng, clips)
        views, masks = [], []
        for _ in range(self.views):
            versions = upload.uploaded(rng, clips, damage)
            side = len(versions[0][0])
            matrices = [self._framing(rng, face, side) for _ in range(self.frames)]
            size = self.crop.size
            views.append(
                [[warp(f, m, size) for f, m in zip(v, matrices, strict=True)] for v in versions]
            )
            to_mask = matrices[0] * MASK_SIDE / size
            masks.append(cv2.warpAffine(resize(mask, side), to_mask, (MASK_SIDE,) * 2))
        return {
            "faces": torch.from_numpy(np.array(views)).transpose(0, 1),
            "masks": torch.from_numpy(np.array([np.zeros_like(masks), masks])),
            "labels": torch.tensor([0, 1 + kind]),
        }

    def _forge(self, rng: Generator, trace: Trace) -> tuple[Face, list[list[Pixels]], Pixels]:
        """A face, its real and its forged clip, and the first frame's mask."""
        chosen = min(int(np.searchsorted(self.chances, rng.random())), len(self.portraits) - 1)
        mirror = bool(rng.random() < 0.5)
        face = upload.filmed(rng, self._face(chosen, mirror, rng.random() < REFLECTED))
        donors = self._donors(rng, chosen)

        # Each frame moves and is then forged anew, with the same choices. The real clip has the
        # same motion, so only the forgery's failure to follow the face tells them apart.
        seed = rng.integers(2**63)

        def forged(pixels: Pixels) -> tuple[Pixels, Pixels]:
            choices, seen = default_rng(seed), face.landmarks + rng.normal(0, 1.2, (5, 2))
            return trace.forge(
                Forger(
                    choices, Face(pixels, seen), lambda: self._face(choices.choice(donors), mirror)
                )
            )

        motions = (smooth_noise(rng, 3, 2) * 3 for _ in range(self.frames - 1))
        real = [face.pixels, *(displace(face.pixels, flow) for flow in motions)]
        fake, masks = zip(*map(forged, real), strict=True)
        return face, [real, list(fake)], masks[0]

    def _donors(self, rng: Generator, index: int) -> NDArray[np.intp]:
        """The most alike of a crowd: a large one gives a convincing swap, a small one a crude."""
        crowd = rng.choice(self.sharp, int(log_uniform(rng, *CROWDS)))
        alike = np.where(crowd == index, -1, self.looks[crowd] @ self.looks[index])
        return crowd[np.argsort(-alike)[:3]]

    def _obstructed(self, rng: Generator, clips: list[list[Pixels]]) -> list[list[Pixels]]:
        """Puts the edge of another picture before the face: an honest seam, in both clips."""
        other = self._face(int(rng.choice(self.sharp)), mirror=False).pixels
        if rng.random() < 0.5:
            # A hand has the face's own colours.
            other = relit(other, clips[0][0], 60)
        thing = softened(rng, np.roll(other, SIDE // 2, axis=(0, 1)), 40, SIDE)
        mask = obstacle(rng)
        return [[mix(frame, thing, mask) for frame in clip] for clip in clips]

    def _face(self, index: int, mirror: bool, reflect: bool = True) -> Face:
        portrait = self.portraits[index]
        return align(portrait.read(), portrait.landmarks, mirror, reflect)

    def _framing(self, rng: Generator, face: Face, side: int) -> Floats:
        """The serving crop of the canvas at `side`, from landmarks as unsteady as a detector's."""
        centre = face.landmarks.mean(axis=0)
        points = centre + (face.landmarks - centre) * rng.uniform(0.92, 1.04)
        points = (points + rng.normal(0, 2, (5, 2)) + rng.normal(0, 1.6, 2)) * side / SIDE
        box = np.array([0.23, 0.15, 0.77, 0.85]) * side
        return crop_matrix(self.crop, box, points, (side, side))
