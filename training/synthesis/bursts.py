"""An endless supply of moving faces, each with a forgery of itself that flickers."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.utils.data import Dataset

from facesift.models.crop import Image, warp
from facesift.models.motion import BURST, residue
from facesift.schemas.manifest import Crop
from facesift.training.recipe import sample_rng
from facesift.training.synthesis import masks
from facesift.training.synthesis.acting import Actor
from facesift.training.synthesis.canvas import (
    SIDE,
    Pixels,
    displace,
    log_uniform,
    mix,
    resize,
    speckle,
    to_bytes,
)
from facesift.training.synthesis.cast import Cast, Portrait, framing
from facesift.training.synthesis.flicker import FLICKERS
from facesift.training.synthesis.upload import recompressed, through_video_codec

FRAMES = 7
STARTS = ((0, 1, 1, 2), (2, 3, 3), (4,))
"""Where each of a take's bursts may begin. The first frame is a keyframe, and those are few."""
MOUTHS = 0.35
"""The share of forgeries that leave the upper face alone."""
MASK_SIDE = 14


class Bursts(Dataset[dict[str, Tensor]]):
    """Item `i` depends only on the seed and `i`.

    A take costs far more to film than to learn from, so there are `takes` of them, kept in memory.
    """

    def __init__(self, portraits: Sequence[Portrait], crop: Crop, takes: int, seed: int) -> None:
        self.cast, self.crop, self.takes, self.seed = Cast(portraits), crop, takes, seed
        self._filmed: dict[int, list[tuple[Image, Pixels]]] = {}

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        """Real first, then fake: `residues`, [2, side, side, 3], and `masks`."""
        rng = sample_rng(self.seed, index)
        if (take := int(rng.integers(self.takes))) not in self._filmed:
            self._filmed[take] = self._film(default_rng([self.seed, take, FRAMES]))
        residues, mask = self._filmed[take][rng.integers(len(STARTS))]
        if rng.random() < 0.5:
            residues, mask = residues[:, :, ::-1], mask[:, ::-1]
        if rng.random() < 0.5:
            # Bytes wrap around, so this mirrors each value about the one for no change.
            residues = np.negative(residues)
        return {
            "residues": torch.from_numpy(residues.copy()),
            "masks": torch.from_numpy(np.array([np.zeros_like(mask), mask])),
        }

    def _film(self, rng: Generator) -> list[tuple[Image, Pixels]]:
        """For each burst of one take, the real and the forged residue, and the forgery's mask."""
        face = self.cast.draw(rng)[2]
        acted, flows = Actor(rng, face, FRAMES).take()
        real, damage = _recorded(rng, acted), rng.beta(0.6, 2)
        flicker = list(FLICKERS)[rng.choice(len(FLICKERS), p=list(FLICKERS.values()))]
        drawn = flicker(rng, real, log_uniform(rng, 0.7, 3.5) * (1 + damage))
        mask = (masks.mouth if rng.random() < MOUTHS else masks.face)(rng, face.landmarks)
        fake = [
            mix(frame, over, displace(mask, flow).clip(0, 1))
            for frame, over, flow in zip(real, drawn, flows, strict=True)
        ]
        edited, seed = self._edited(rng, [real, fake]), rng.integers(2**63)
        clips = [_compressed(default_rng(seed), clip, damage) for clip in edited]
        side, size, bursts = len(clips[0][0]), self.crop.size, []
        for starts in STARTS:
            start, matrix = rng.choice(starts), framing(rng, self.crop, face, side)
            crops = ([warp(f, matrix, size) for f in clip[start : start + BURST]] for clip in clips)
            region = cv2.warpAffine(resize(mask, side), matrix, (size, size))
            bursts.append((np.array(list(map(residue, crops))), resize(region, MASK_SIDE)))
        return bursts

    def _edited(self, rng: Generator, clips: list[list[Pixels]]) -> list[list[Pixels]]:
        """Honest changes that are abrupt: a passing hand, a lost frame, a dissolve or a cut."""
        if rng.random() < 0.06:
            thing, outline = self.cast.obstacle(rng, clips[0][0]), masks.obstacle(rng)
            step = rng.normal(0, 4, 2)
            for index in range(FRAMES):
                layer = displace(thing, step * index), displace(outline, step * index).clip(0, 1)
                for clip in clips:
                    clip[index] = mix(clip[index], *layer)
        if rng.random() < 0.08:
            order = np.cumsum(rng.choice(3, FRAMES, p=[0.2, 0.65, 0.15])).clip(0, FRAMES - 1)
            clips = [[clip[index] for index in order] for clip in clips]
        if rng.random() < 0.04:
            other = self.cast.draw(rng)[2].pixels.astype(np.float32)
            shares = (np.arange(FRAMES) - rng.integers(FRAMES)) * rng.choice([-1, 1, 0.05, 0.15])
            clips = [
                [f + (other - f) * float(s) for f, s in zip(clip, shares.clip(0, 1), strict=True)]
                for clip in clips
            ]
        return clips


def _recorded(rng: Generator, frames: list[Pixels]) -> list[Pixels]:
    """As the forger gets them: with a sensor's grain, and often compressed once already."""
    cells, grain = rng.integers(70, SIDE).item(), log_uniform(rng, 0.3, 3.5)
    tint = rng.uniform(0, 0.7)
    frames = [frame + speckle(rng, cells, tint) * grain for frame in frames]
    if rng.random() < 0.5:
        frames = recompressed(rng, frames, rng.uniform(0.6, 1.2), rng.uniform(0.05, 0.7))
    return frames


def _compressed(rng: Generator, clip: list[Pixels], damage: float) -> list[Image]:
    side = 16 * round(SIDE / 16 * 0.35**damage)
    film = [to_bytes(resize(frame, side)) for frame in clip]
    return through_video_codec(rng, film, rng.beta(1.2, 2.8))
