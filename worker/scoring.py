"""From sightings to evidence: crops faces, scores their triplets and keeps each person's record."""

from collections import deque
from concurrent.futures import Future

import numpy as np

from facesift.models import motion
from facesift.models.crop import Image, crop_matrix, warp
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
CROPPED_AHEAD = 2
"""Frames whose faces may still be being cropped while the next is tracked. Each stays in memory."""
CALM = 0.0
"""The calibrated logit under which a face is more like the real ones than the forged."""


class Scoring:
    """Updates one state, in a fixed order. Faces are cropped and scored on other threads."""

    def __init__(
        self,
        state: StreamState,
        engines: Engines,
        timings: Timings,
        skim: bool,
        keep_exhibits: bool,
    ) -> None:
        self._state, self._engines, self._timings = state, engines, timings
        self._skim, self._keep_exhibits = skim, keep_exhibits
        self._manifest = engines.bundle().manifest
        self._cropping: deque[Future[dict[int, Sample]]] = deque()
        self._running: deque[tuple[Triplet, Future[Outputs]]] = deque()

    def add(self, sightings: list[Sighting]) -> None:
        """Takes all of one frame's faces. With none, it ends every unfinished triplet."""
        for sighting in sightings:
            record = self._state.records.setdefault(sighting.person, Record())
            record.saw(sighting.time_s, sighting.time_s + 1 / FPS)
        self._cropping.append(self._engines.scorers().submit(self._samples, sightings))
        self._take_samples(leaving=CROPPED_AHEAD)

    def wait(self) -> None:
        """Brings the state up to date with all that has been added."""
        self._take_samples(leaving=0)
        self._take_logits(leaving=0)

    def _take_samples(self, leaving: int) -> None:
        architecture, scorers = self._manifest.architecture, self._engines.scorers()
        while len(self._cropping) > leaving:
            samples = self._cropping.popleft().result()
            for triplet in self._state.triplets.add(samples, architecture, self._skim):
                self._running.append((triplet, scorers.submit(self._score, triplet)))
                # A short queue bounds memory, and keeps a crowd from holding up the other jobs.
                self._take_logits(leaving=2 * self._engines.runtime().concurrency)

    def _take_logits(self, leaving: int) -> None:
        while len(self._running) > leaving:
            triplet, running = self._running.popleft()
            logits = running.result()
            means, latest = logits[list(triplet.fresh)].mean(axis=0), self._state.triplets.logits
            if passed := triplet.passed:
                self._record(
                    passed, self._between(passed, np.array([latest[passed.person], means]))
                )
            self._record(triplet, logits)
            latest[triplet.person] = means.tolist()

    def _samples(self, sightings: list[Sighting]) -> dict[int, Sample]:
        """The faces that can be judged, by track."""
        samples, bursts = {}, {}
        with self._timings.stage("crop"):
            for sighting in sightings:
                if not sighting.flaw:
                    bursts[sighting.track] = crops = self._crops(sighting)
                    samples[sighting.track] = _sample(sighting, crops[0])
        for track, flicker in self._flickers(bursts).items():
            samples[track].flicker = flicker
        return samples

    def _crops(self, sighting: Sighting) -> list[Image]:
        """The face, and the same place in the frame's followers."""
        frame, crop = sighting.frame, self._manifest.architecture.crop
        matrix = crop_matrix(crop, sighting.box, sighting.landmarks, frame.image.shape)
        return [warp(image, matrix, crop.size) for image in (frame.image, *frame.followers)]

    def _flickers(self, bursts: dict[int, list[Image]]) -> dict[int, float]:
        """The motion stream's evidence, for the tracks whose bursts it can judge."""
        if not (usable := [track for track, crops in bursts.items() if motion.is_usable(crops)]):
            return {}
        engine = self._engines.motion()
        with self._timings.stage("motion"):
            logits = engine(np.array([motion.residue(bursts[track]) for track in usable]))
        return dict(zip(usable, map(motion.evidence, logits[:, 0]), strict=True))

    def _between(self, triplet: Triplet, neighbours: Outputs) -> Outputs:
        """A waiting triplet takes its neighbours' mean, if it would pass for real with either's."""
        calibration, count = self._manifest.calibration, len(triplet.faces)
        fused = self._moving(triplet, neighbours) @ calibration.shares(neighbours.shape[1])
        if calibration.slope * fused.max() + calibration.bias < CALM:
            return np.tile(neighbours.mean(axis=0), (count, 1))
        return self._score(triplet)

    def _moving(self, triplet: Triplet, logits: Outputs) -> Outputs:
        """`logits` with the motion stream's part added to CD-Net's, which is the last.

        A forgery flickers in every burst and honest footage now and then, so the median counts.
        """
        flickers = [each.flicker for each in triplet.fresh.values()]
        flickers += [0] * (len(triplet.faces) - len(flickers))
        logits = logits.copy()
        logits[:, -1] += self._manifest.architecture.motion * np.median(flickers)
        return logits

    def _score(self, triplet: Triplet) -> Outputs:
        detector = self._engines.detector()
        with self._timings.stage("score"):
            return detector(triplet.faces[None])[0]

    def _record(self, triplet: Triplet, logits: Outputs) -> None:
        logits = self._moving(triplet, logits)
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


def _sample(sighting: Sighting, face: Image) -> Sample:
    limits = sighting.frame.image.shape[1::-1] * 2
    box = sighting.box.round().clip(0, limits).astype(int).tolist()
    return Sample(person=sighting.person, time_s=sighting.time_s, box=box, pixels=face.tobytes())
