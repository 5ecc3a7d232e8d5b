"""An endless supply of real clips, each with a forgery of itself."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.utils.data import Dataset

from facesift.models.crop import warp
from facesift.schemas.manifest import Crop
from facesift.training.recipe import sample_rng
from facesift.training.synthesis import upload
from facesift.training.synthesis.canvas import (
    Face,
    Pixels,
    displace,
    mix,
    resize,
    smooth_noise,
)
from facesift.training.synthesis.cast import Cast, framing
from facesift.training.synthesis.forge import TRACES, Forger, Trace
from facesift.training.synthesis.masks import obstacle
from facesift.training.synthesis.redraws import Redraws

# A forgery that changes its region by fewer grey levels than this would only be a wrong label.
LEAST_CHANGE = 1.5
DAMAGE = (0.4, 2.2)
"""The beta distribution of how far an upload is shrunk."""
OBSTRUCTED = 0.04
MASK_SIDE = 48


class Pairs(Dataset[dict[str, Tensor]]):
    """Item `i` depends only on the seed and `i`. Without `redraws`, their traces are left out."""

    def __init__(
        self,
        cast: Cast,
        crop: Crop,
        frames: int,
        views: int,
        seed: int,
        redraws: Redraws | None = None,
    ) -> None:
        self.cast, self.crop, self.seed, self.redraws = cast, crop, seed, redraws
        self.frames, self.views = frames, views
        weights = [t.weight if redraws or t.alter is not Forger.redrawn else 0 for t in TRACES]
        self.chances = np.divide(weights, sum(weights))

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        """Real first, then fake: `faces` [2, views, frames, size, size, 3], `masks`, `labels`."""
        rng = sample_rng(self.seed, index)
        kind = int(rng.choice(len(TRACES), p=self.chances))
        for _ in range(4):
            face, clips, mask = self._forge(rng, TRACES[kind])
            change = np.abs(clips[1][0] - clips[0][0]).mean(axis=2)
            if (change * mask).sum() > LEAST_CHANGE * mask.sum():
                break
        # Good footage gets good forgeries. Otherwise sharpness itself would count as proof.
        damage = rng.beta(*DAMAGE)
        strength = float(min(1, rng.uniform(0.35, 1.1) + damage))
        clips[1] = [real + (fake - real) * strength for real, fake in zip(*clips, strict=True)]
        if rng.random() < OBSTRUCTED:
            # An honest seam, in both clips.
            thing, outline = self.cast.obstacle(rng, clips[0][0]), obstacle(rng)
            clips = [[mix(frame, thing, outline) for frame in clip] for clip in clips]
        views, masks = [], []
        for _ in range(self.views):
            seed = rng.integers(2**63)
            versions = [upload.uploaded(default_rng(seed), clip, face, damage) for clip in clips]
            side = len(versions[0][0])
            matrices = [framing(rng, self.crop, face, side) for _ in range(self.frames)]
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
        face, find_donor = self._people(rng, trace)
        # Each frame moves and is then forged anew, with the same choices. The real clip has the
        # same motion, so only the forgery's failure to follow the face tells them apart.
        seed = rng.integers(2**63)

        def forged(pixels: Pixels, flow: Pixels) -> tuple[Pixels, Pixels]:
            choices, seen = default_rng(seed), face.landmarks + rng.normal(0, 1.2, (5, 2))
            return trace.forge(
                Forger(choices, Face(pixels, seen), partial(find_donor, choices, flow))
            )

        flows = [np.zeros(2), *(smooth_noise(rng, 3, 2) * 3 for _ in range(self.frames - 1))]
        real = [face.pixels, *(displace(face.pixels, flow) for flow in flows[1:])]
        fake, masks = zip(*map(forged, real, flows), strict=True)
        return face, [real, list(fake)], masks[0]

    def _people(
        self, rng: Generator, trace: Trace
    ) -> tuple[Face, Callable[[Generator, Pixels], Face]]:
        """A face to forge, and what gives its donor for a frame that has moved by a flow."""
        if self.redraws and trace.alter is Forger.redrawn:
            face, redrawn = self.redraws.draw(rng)
            return face, lambda _, flow: Face(displace(redrawn, flow), face.landmarks)
        chosen, mirror, face = self.cast.draw(rng)
        donors = self.cast.donors(rng, chosen)
        return face, lambda choices, _: self.cast.face(choices.choice(donors), mirror)
