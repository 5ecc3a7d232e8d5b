"""From sightings to evidence: crops faces, scores their triplets and keeps each person's record."""

from collections import deque
from concurrent.futures import Future

import numpy as np

from facesift.models.crop import crop_face
from facesift.models.runtime.base import Outputs
from facesift.worker.engines import Engines
from facesift.worker.errors import JobError
from facesift.worker.policy import Observation, Record
from facesift.worker.state import StreamState
from facesift.worker.timings import Timings
from facesift.worker.tracking import Sighting
from facesift.worker.triplets import Sample, Triplet

FPS = 3.0
"""Frames sampled a second, as in CD-Net's paper."""


class Scoring:
    """Updates one state. Triplets are scored on other threads, and recorded in a fixed order."""

    def __init__(
        self, state: StreamState, engines: Engines, timings: Timings, keep_exhibits: bool
    ) -> None:
        self._state, self._engines, self._timings = state, engines, timings
        self._keep_exhibits = keep_exhibits
        self._manifest = engines.bundle().manifest
        self._running: deque[tuple[Triplet, Future[Outputs]]] = deque()

    def add(self, sightings: list[Sighting]) -> None:
        """Takes all of one frame's faces. With none, it ends every unfinished triplet."""
        samples = {}
        with self._timings.stage("crop"):
            for sighting in sightings:
                record = self._state.records.setdefault(sighting.person, Record())
                record.saw(sighting.time_s, sighting.time_s + 1 / FPS)
                if not sighting.flaw:
                    samples[sighting.track] = self._sample(sighting)
        for triplet in self._state.triplets.add(samples, self._manifest.architecture):
            self._running.append((triplet, self._engines.scorers().submit(self._score, triplet)))
            # A short queue bounds memory, and keeps a crowd from holding up the other jobs.
            self.wait(leaving=2 * self._engines.runtime().concurrency)

    def wait(self, leaving: int = 0) -> None:
        while len(self._running) > leaving:
            triplet, logits = self._running.popleft()
            self._record(triplet, logits.result())

    def _sample(self, sighting: Sighting) -> Sample:
        image, crop = sighting.frame.image, self._manifest.architecture.crop
        limits = image.shape[1::-1] * 2
        return Sample(
            person=sighting.person,
            time_s=sighting.time_s,
            box=sighting.box.round().clip(0, limits).astype(int).tolist(),
            pixels=crop_face(image, sighting.box, sighting.landmarks, crop).tobytes(),
        )

    def _score(self, triplet: Triplet) -> Outputs:
        detector = self._engines.detector()
        with self._timings.stage("score"):
            return detector(triplet.faces[None])[0]

    def _record(self, triplet: Triplet, logits: Outputs) -> None:
        if not np.isfinite(logits).all():
            raise JobError("model_failed", "The model gave a score that is not a number.")
        fresh = list(triplet.fresh)
        first, last = triplet.fresh[fresh[0]], triplet.fresh[fresh[-1]]
        worst = fresh[logits[fresh].sum(axis=1).argmax()]
        face, means = triplet.fresh[worst], logits[fresh].mean(axis=0).tolist()
        observation = Observation(
            start_s=first.time_s,
            end_s=last.time_s + 1 / FPS,
            time_s=round(face.time_s, 3),
            box=face.box,
            logits=dict(zip(self._manifest.architecture.detectors, means, strict=True)),
        )
        record = self._state.records[face.person]
        record.add(observation, self._manifest.calibration)
        if self._keep_exhibits:
            pixels = triplet.faces[worst]
            self._state.exhibits.update(face.person, record.evidence, observation.time_s, pixels)
