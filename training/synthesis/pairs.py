"""An endless supply of real clips, each with a forgery of itself."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.utils.data import Dataset

from facesift.models.crop import Floats, Image, crop_matrix, warp
from facesift.schemas.manifest import Crop
from facesift.training.synthesis import upload
from facesift.training.synthesis.canvas import (
    SIDE,
    Face,
    Pixels,
    align,
    alignment,
    detail,
    displace,
    mix,
    moved,
    resize,
    smooth_noise,
)
from facesift.training.synthesis.eigenfaces import WORKING_SIDE, Eigenfaces
from facesift.training.synthesis.forge import Family, Forger, Forgery
from facesift.training.synthesis.masks import obstacle

FAMILY_SHARES = {
    Family.BLENDED: 0.52,
    Family.GENERATED: 0.29,
    Family.LIP_SYNC: 0.14,
    Family.RESTORED: 0.05,
}
# A forgery that changes its region by fewer grey levels than this would only be a wrong label.
LEAST_CHANGE = 1.5
EIGENFACE_SAMPLE = 3000
MASK_SIDE = 48


class Portrait(Protocol):
    @property
    def landmarks(self) -> Floats: ...

    def read(self) -> Image: ...


class Pairs(Dataset[dict[str, Tensor]]):
    """Item `i` depends only on the seed and `i`."""

    def __init__(
        self, portraits: Sequence[Portrait], crop: Crop, frames: int, views: int, seed: int
    ) -> None:
        self.portraits, self.crop, self.seed = portraits, crop, seed
        self.frames, self.views = frames, views
        self.poses = np.stack([moved(p.landmarks, alignment(p.landmarks)) for p in portraits])
        details, small = [], []
        for index, portrait in enumerate(portraits):
            pixels = align(portrait.read(), portrait.landmarks).pixels
            details.append(detail(pixels))
            if index % (len(portraits) // EIGENFACE_SAMPLE + 1) == 0:
                small.append(resize(pixels, WORKING_SIDE))
        self.eigenfaces = Eigenfaces(small)
        # Sharp faces are drawn more often: they can be made blurry, but not the other way round.
        rank = (np.argsort(np.argsort(details)) + 1) / len(details)
        self.chances = np.cumsum(rank**3) / np.sum(rank**3)
        self.sharp = np.flatnonzero(rank > 0.6)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        """Real first, then fake: `faces` [2, views, frames, size, size, 3], `masks`, `labels`."""
        rng = default_rng([self.seed, index])
        family = Family(rng.choice(list(FAMILY_SHARES), p=list(FAMILY_SHARES.values())))
        for _ in range(4):
            face, forgeries = self._forge(rng, family)
            first = forgeries[0]
            change = np.abs(first.fake - first.real).mean(axis=2)
            if (change * first.mask).sum() > LEAST_CHANGE * first.mask.sum():
                break
        clips = [[each.real for each in forgeries], [each.fake for each in forgeries]]
        if rng.random() < 0.07:
            clips = self._obstructed(rng, clips)
        views, masks = [], []
        for _ in range(self.views):
            versions = upload.uploaded(rng, clips, damage=rng.beta(0.5, 2))
            side = len(versions[0][0])
            matrices = [self._framing(rng, face, side) for _ in range(self.frames)]
            size = self.crop.size
            views.append(
                [[warp(f, m, size) for f, m in zip(v, matrices, strict=True)] for v in versions]
            )
            to_mask = matrices[0] * MASK_SIDE / size
            masks.append(cv2.warpAffine(resize(first.mask, side), to_mask, (MASK_SIDE,) * 2))
        return {
            "faces": torch.from_numpy(np.array(views)).transpose(0, 1),
            "masks": torch.from_numpy(np.array([np.zeros_like(masks), masks])),
            "labels": torch.tensor([Family.REAL, family]),
        }

    def _forge(self, rng: Generator, family: Family) -> tuple[Face, list[Forgery]]:
        chosen = min(int(np.searchsorted(self.chances, rng.random())), len(self.portraits) - 1)
        if family is Family.RESTORED:
            chosen = int(rng.choice(self.sharp))
        mirror = bool(rng.random() < 0.5)
        face = upload.filmed(rng, self._face(chosen, mirror))
        candidates = rng.choice(self.sharp, 150)
        distances = np.abs(self.poses[candidates] - self.poses[chosen]).sum(axis=(1, 2))
        donor = int(candidates[np.where(candidates == chosen, np.inf, distances).argmin()])
        # Each frame moves and is then forged anew, with the same choices. The real clip has the
        # same motion, so only the forgery's failure to follow the face tells them apart.
        choices, forgeries = rng.integers(2**63), []
        for frame in range(self.frames):
            pixels = displace(face.pixels, smooth_noise(rng, 3, 2) * 3) if frame else face.pixels
            forger = Forger(
                default_rng(choices), self.eigenfaces, lambda: self._face(donor, mirror)
            )
            landmarks = face.landmarks + rng.normal(0, 1.2, (5, 2))
            forgeries.append(forger.forge(family, Face(pixels, landmarks)))
        return face, forgeries

    def _obstructed(self, rng: Generator, clips: list[list[Pixels]]) -> list[list[Pixels]]:
        """Puts the edge of another picture before the face: an honest seam, in both clips."""
        other = self._face(int(rng.choice(self.sharp)), mirror=False).pixels
        thing, mask = np.roll(other, SIDE // 2, axis=(0, 1)), obstacle(rng)
        return [[mix(frame, thing, mask) for frame in clip] for clip in clips]

    def _face(self, index: int, mirror: bool) -> Face:
        return align(self.portraits[index].read(), self.portraits[index].landmarks, mirror)

    def _framing(self, rng: Generator, face: Face, side: int) -> Floats:
        """The serving crop of the canvas at `side`, from landmarks as unsteady as a detector's."""
        centre = face.landmarks.mean(axis=0)
        points = centre + (face.landmarks - centre) * rng.uniform(0.9, 1.04)
        points = (points + rng.normal(0, 2.5, (5, 2)) + rng.normal(0, 2, 2)) * side / SIDE
        box = np.array([0.14, 0.02, 0.86, 0.98]) * side
        return crop_matrix(self.crop, box, points, (side, side))
