"""Gathers each track's consecutive faces into the groups that the detectors take."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from facesift.models.crop import Image
from facesift.schemas.manifest import Architecture


class Sample(BaseModel):
    """One cropped face."""

    person: int
    time_s: float
    box: tuple[int, int, int, int]
    pixels: bytes
    flicker: float = 0
    """The motion stream's evidence: none where there was no burst to judge."""
    scored: bool = False


@dataclass(frozen=True)
class Triplet:
    """Consecutive faces of one track: three of them, or as many as the model takes."""

    faces: Image
    fresh: dict[int, Sample]
    """By position, the faces that are neither padding nor part of an earlier triplet."""
    passed: "Triplet | None" = None
    """The triplet before this one, if that has waited for it."""

    @property
    def person(self) -> int:
        return next(iter(self.fresh.values())).person


class Triplets(BaseModel):
    """Each track's last few faces. Biometric data."""

    recent: dict[int, list[Sample]] = {}
    waiting: dict[int, list[Sample]] = {}
    """For a track whose first triplet has been given: the one that waits, or none yet."""
    logits: dict[int, list[float]] = {}
    """By person, each detector's mean for the latest triplet that it scored."""

    def add(
        self, samples: Mapping[int, Sample], architecture: Architecture, skim: bool
    ) -> Iterator[Triplet]:
        """Takes one frame's faces by track, and gives the triplets that are now due.

        A track without a face in this frame has ended. Its last triplet reaches back to faces that
        were scored already, and repeats one only if the whole track was too short. With `skim`,
        every second triplet waits, and comes with the one after it.
        """
        for track in [track for track in self.recent if track not in samples]:
            passed = _waited(self.waiting.pop(track, []), architecture)
            if not (last := self.recent.pop(track))[-1].scored:
                yield _triplet(last, architecture, passed)
            elif passed:
                yield passed
        for track, sample in samples.items():
            last = self.recent[track] = [*self.recent.get(track, []), sample][
                -architecture.frames :
            ]
            if len(last) < architecture.frames or last[0].scored:
                continue
            if skim and self.waiting.get(track) == []:
                self.waiting[track] = last
                self.recent[track] = [each.model_copy(update={"scored": True}) for each in last]
            else:
                passed = _waited(self.waiting.get(track, []), architecture)
                self.waiting[track] = []
                yield _triplet(last, architecture, passed)


def _waited(samples: list[Sample], architecture: Architecture) -> Triplet | None:
    return _triplet(samples, architecture, None) if samples else None


def _triplet(samples: list[Sample], architecture: Architecture, passed: Triplet | None) -> Triplet:
    fresh = {index: sample for index, sample in enumerate(samples) if not sample.scored}
    for sample in samples:
        sample.scored = True
    padded = samples + samples[-1:] * (architecture.frames - len(samples))
    pixels = np.frombuffer(b"".join(sample.pixels for sample in padded), np.uint8)
    size = architecture.crop.size
    return Triplet(pixels.reshape(-1, size, size, 3), fresh, passed)
