"""Adds one segment to its stream.

Content that has not been examined always is, whenever it comes. If the stream has already ended,
the result is a new final verdict.
"""

from collections import deque
from contextlib import ExitStack
from pathlib import Path

from facesift.schemas.job import Job
from facesift.schemas.verdict import Error, Reason, Verdict
from facesift.worker.delivery import content
from facesift.worker.delivery.answers import Answers, as_error
from facesift.worker.delivery.entry import Answer, Entry
from facesift.worker.delivery.fragments import layout
from facesift.worker.delivery.records import Task
from facesift.worker.delivery.stream import Arrival, Stream
from facesift.worker.errors import JobError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.exhibits import Exhibits
from facesift.worker.settings import Settings
from facesift.worker.state import StreamState


class Segments:
    """Both methods change the entry that they are given, and return it with the task's answer."""

    def __init__(self, settings: Settings, pipeline: Pipeline, answers: Answers) -> None:
        self._settings, self._pipeline, self._answers = settings, pipeline, answers

    def abandon(self, task: Task, entry: Entry) -> tuple[Entry, Answer]:
        if entry.stream is None:
            entry.stream, entry.began = Stream(headless=True), str(task.origin)
            entry.stream.admit(0, 0.0)
            entry.partition = task.origin.partition
        return entry, Answer.of(self._abandoned(task.job, entry, entry.stream))

    def examine(self, task: Task, entry: Entry, refusal: JobError | None) -> tuple[Entry, Answer]:
        job, sequence = task.job, task.job.sequence or 0
        verdicts: list[Verdict] = []
        if entry.stream is None:
            entry.stream, entry.began = Stream(headless=sequence > 0), str(task.origin)
        with ExitStack() as files:
            path, digest, error = None, b"", None
            try:
                if refusal:
                    raise refusal
                self._pipeline.thresholds(job.policy)
                path = files.enter_context(content.opened(task, self._settings))
                digest = content.digest(task, path)
            except Exception as failure:
                path, error = None, as_error(failure)

            stream = entry.stream
            arrival = stream.arrival(sequence, digest)
            if arrival is Arrival.RESTART:
                if not stream.ended:
                    verdicts.append(self._abandoned(job, entry, stream))
                stream = entry.stream = stream.restarted(sequence)
                entry.began, entry.state, entry.verdict = str(task.origin), b"", None
            state = entry.stream_state()
            if arrival is not Arrival.DUPLICATE:
                if arrival is Arrival.NEXT:
                    stream.ended = stream.abandoned = False
                state, failed = self._advance(task, stream, state, path, digest)
                error = error or failed
            elif stream.ended and not (stream.abandoned and job.final):
                # Not before the last segment: a new stream may begin as the old one did.
                answer = Answer((entry.verdict,) if entry.verdict and job.final else ())
                entry.apply(task, answer)
                return entry, answer
            elif sequence >= stream.first_media:
                stream.noted.add(Reason.SEGMENT_DUPLICATE)

        if job.final:
            stream.ended, stream.abandoned = True, False
        letter = None
        if error:
            # A stream that has nothing else to show ends in this error.
            final = stream.ended and state.media is None
            error_id = self._answers.verdict_id(job, entry.began, task.origin, "error")
            verdicts.append(self._answers.failed(job, error_id, error, final=final))
            letter = self._answers.dead_letter(task, verdicts[-1])
            if final:
                entry.verdict = verdicts[-1].model_dump_json()
            elif stream.ended:
                verdicts.append(self._conclude(job, entry, stream, state, task.origin))
        elif state.media or stream.ended:
            verdicts.append(self._conclude(job, entry, stream, state, task.origin))
        if not stream.ended:
            entry.state = state.to_bytes()
        answer = Answer.of(*verdicts, dead_letter=letter)
        entry.apply(task, answer)
        return entry, answer

    def _advance(
        self, task: Task, stream: Stream, state: StreamState, path: Path | None, digest: bytes
    ) -> tuple[StreamState, Error | None]:
        """Examines the segment at its place on the clock. One that fails stays a gap."""
        sequence, head_s = task.job.sequence or 0, state.clock_s
        expected = stream.expected
        start_s = stream.admit(sequence, head_s)
        if sequence != expected:
            state = self._cut(state, start_s)
        error = None
        try:
            if path:
                state = self._look(task, stream, state, path)
                stream.examined(sequence, digest, state.clock_s)
        except Exception as failure:
            error = as_error(failure)
        if sequence < expected:
            return self._cut(state, head_s), error
        if error or not path:
            return self._cut(state, start_s + stream.step_s), error
        return state, None

    def _look(self, task: Task, stream: Stream, state: StreamState, path: Path) -> StreamState:
        if not (task.job.uri or task.content):
            return state  # A bare end mark.
        found = layout(path)
        stream.init = found.init or content.named_init(task, self._settings) or stream.init
        if found.init and not found.fragment:
            stream.first_media = max(stream.first_media, int(task.job.sequence == 0))
            return state
        with content.playable(path, stream.init) as playable:
            (after,) = deque(self._pipeline.advance(state, playable, final=False), maxlen=1)
        stream.step_s = after.clock_s - state.clock_s
        stream.decoded_s += stream.step_s
        if after.media:
            after.media.decoded_s = round(stream.decoded_s, 3)  # The clock also counts the gaps.
        return after

    def _cut(self, state: StreamState, clock_s: float) -> StreamState:
        return self._pipeline.interrupt(state).model_copy(update={"clock_s": clock_s})

    def _abandoned(self, job: Job, entry: Entry, stream: Stream) -> Verdict:
        stream.ended = stream.abandoned = True
        last = Verdict.model_validate_json(entry.verdict) if entry.verdict else None
        asked = last.model_dump(include={"policy", "metadata"}) if last else {}
        job = Job(video_id=job.video_id, sequence=stream.expected - 1, **asked)
        return self._conclude(job, entry, stream, entry.stream_state(), stream.expected)

    def _conclude(
        self, job: Job, entry: Entry, stream: Stream, state: StreamState, cause: object
    ) -> Verdict:
        """The stream's verdict so far. A final one leaves no face or embedding in the entry."""
        reasons = stream.reasons
        if stream.ended:
            state = self._pipeline.finish(state)
            if state.media is None:
                reasons.add(Reason.INCOMPLETE)
        verdict = self._answers.judged(
            state,
            job,
            self._answers.verdict_id(job, entry.began, cause),
            final=stream.ended,
            reasons=frozenset(reasons),
            previous=Verdict.model_validate_json(entry.verdict) if entry.verdict else None,
        )
        entry.verdict = verdict.model_dump_json()
        if stream.ended:
            entry.state = state.model_copy(update={"exhibits": Exhibits()}).to_bytes()
        return verdict
