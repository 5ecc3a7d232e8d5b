"""The one pipeline: a state and a file go in, and a later state comes out."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import cv2

from facesift.models.bundle import Bundle
from facesift.models.runtime import EngineError, Runtime
from facesift.schemas.job import Job
from facesift.schemas.manifest import Thresholds
from facesift.schemas.verdict import Media, ModelInfo, Reason, Verdict
from facesift.worker.engines import Engines
from facesift.worker.errors import JobError, OutageError
from facesift.worker.faces import Finder
from facesift.worker.identity import Embedder
from facesift.worker.media import Decoding, decode, warm
from facesift.worker.policy import judge
from facesift.worker.scoring import FPS, Scoring
from facesift.worker.settings import Settings
from facesift.worker.state import StreamState
from facesift.worker.timings import Timings
from facesift.worker.tracking import Scene, Sighting, Tracker
from facesift.worker.triplets import Triplets


class Pipeline:
    """Any number of threads may use one pipeline. No method changes the state that it is given.

    `keep_exhibits` keeps the faces behind the evidence in the state, for a report.
    """

    def __init__(self, settings: Settings, keep_exhibits: bool = False) -> None:
        # Jobs already fill the cores; OpenCV's own threads would only spin beside them.
        cv2.setNumThreads(1)
        self.settings = settings
        self.timings = Timings()
        self._keep_exhibits = keep_exhibits or settings.evidence_uri is not None
        self._engines = Engines(settings)
        self._tracker = Tracker(settings, self._engines, self.timings)

    def load(self) -> None:
        """Loads and checks every engine now, rather than on first use. Raises SetupError."""
        warm()
        self._engines.bundle()
        self._engines.finder()
        self._engines.embedder()
        self._engines.detector()
        if self.bundle.manifest.architecture.motion:
            self._engines.motion()

    @property
    def bundle(self) -> Bundle:
        return self._engines.bundle()

    @property
    def runtime(self) -> Runtime:
        return self._engines.runtime()

    @property
    def finder(self) -> Finder:
        return self._engines.finder()

    @property
    def embedder(self) -> Embedder:
        return self._engines.embedder()

    @property
    def jobs(self) -> int:
        """How many files at once keep this machine busy."""
        return self.runtime.cores

    @property
    def model_info(self) -> ModelInfo:
        manifest = self.bundle.manifest
        return ModelInfo(
            name=manifest.name,
            version=manifest.version,
            hash=self.bundle.hash,
            runtime=self.runtime.name,
        )

    def thresholds(self, policy: str) -> Thresholds:
        known = {"default": self.bundle.manifest.calibration.thresholds, **self.settings.policies}
        if policy not in known:
            raise JobError("unknown_policy", f"FACESIFT_POLICIES has no policy named {policy!r}.")
        return known[policy]

    def advance(
        self, state: StreamState, path: Path, *, final: bool
    ) -> Generator[StreamState, None, None]:
        """Examines a file or segment from the state's position, and yields a state each window.

        The last state has `position_s` 0; each earlier one resumes the same file where it left off.
        Raises JobError or OutageError.
        """
        state = self._adopt(state)
        frames = decode(
            path,
            self.settings,
            fps=FPS,
            start_s=state.position_s,
            start_track=state.video_track,
            clock_s=state.clock_s,
            followers=bool(self.bundle.manifest.architecture.motion),
        )
        with frames, self._scoring(state) as scoring:
            for frame in self.timings.waiting("decode", frames):
                if frame.track != state.video_track:
                    state.scene.interrupt()
                    state.video_track, state.position_s = frame.track, 0.0
                if frame.time_s >= state.position_s + self.settings.window_s:
                    scoring.wait()
                    state.position_s = frame.time_s
                    _note_coverage(state, frames, state.decoded_s + frame.time_s)
                    yield state.model_copy(deep=True)
                time_s = state.clock_s + frame.time_s
                scoring.add(self._tracker.step(state.scene, frame, time_s, state.reasons))
        if state.video_track:
            state.scene.interrupt()
        state.clock_s += frames.decoded_s
        state.decoded_s += frames.decoded_s
        state.position_s, state.video_track = 0.0, 0
        _note_coverage(state, frames, state.decoded_s)
        yield self.finish(state) if final else state

    def interrupt(self, state: StreamState) -> StreamState:
        """Ends every track and scores its last faces, as a gap in a stream requires."""
        state = self._adopt(state)
        state.scene.interrupt()
        with self._scoring(state) as scoring:
            scoring.add([])
        return state

    def finish(self, state: StreamState) -> StreamState:
        """Scores the unfinished triplets, and deletes every crop and embedding."""
        state = self.interrupt(state)
        state.scene.gallery.forget()
        return state

    def verdict(self, state: StreamState, job: Job, verdict_id: str, final: bool) -> Verdict:
        reasons = state.reasons | ({Reason.MODEL_CHANGED} if self._is_foreign(state) else set())
        calibration = self.bundle.manifest.calibration
        judgement = judge(state.records, reasons, calibration, self.thresholds(job.policy))
        # Each sample stands for the time until the next, but the last only until the video's end.
        end_s = round(state.clock_s, 3)
        for person in judgement.people:
            for span in (*person.seen, *person.forged):
                if span.start_s < end_s < span.end_s < end_s + 1 / FPS:
                    span.end_s = end_s
        return Verdict(
            verdict_id=verdict_id,
            video_id=job.video_id,
            sequence=job.sequence,
            final=final,
            metadata=job.metadata,
            decision=judgement.decision,
            score=judgement.score,
            reasons=judgement.reasons,
            people=judgement.people,
            media=state.media,
            model=self.model_info,
            policy=job.policy,
        )

    def sightings(self, path: Path, fps: float = FPS) -> Iterator[Sighting]:
        """Every face that `advance` would track, unscored. Needs no bundle."""
        scene, video_track = Scene(), 0
        with decode(path, self.settings, fps=fps) as decoding, _device_outages():
            frames = iter(decoding)
            first = list(islice(frames, 2))
            for frame in chain(first, frames):
                if frame.track != video_track:
                    scene.interrupt()
                    video_track = frame.track
                yield from self._tracker.step(scene, frame, frame.time_s, set(), len(first) == 1)

    def _is_foreign(self, state: StreamState) -> bool:
        return state.model_hash not in (None, self.bundle.hash)

    def _adopt(self, state: StreamState) -> StreamState:
        """A copy to work on, which says so if another model has scored part of the stream."""
        state = state.model_copy(deep=True)
        if self._is_foreign(state):
            state.reasons.add(Reason.MODEL_CHANGED)
            # Its crops have the other model's geometry.
            state.triplets = Triplets()
        state.model_hash = self.bundle.hash
        return state

    @contextmanager
    def _scoring(self, state: StreamState) -> Iterator[Scoring]:
        with _device_outages():
            scoring = Scoring(
                state, self._engines, self.timings, self.settings.skim, self._keep_exhibits
            )
            yield scoring
            scoring.wait()


@contextmanager
def _device_outages() -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise OutageError(str(error)) from error


def _note_coverage(state: StreamState, frames: Decoding, decoded_s: float) -> None:
    state.media = Media(width=frames.width, height=frames.height, decoded_s=round(decoded_s, 3))
    if not frames.complete:
        state.reasons.add(Reason.INCOMPLETE)
