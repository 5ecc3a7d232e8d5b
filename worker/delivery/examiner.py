"""Step 2 of delivery: from a task and the saved entry to the next entry and its answer."""

from collections.abc import Generator
from contextlib import closing

from facesift.worker.delivery import content
from facesift.worker.delivery.answers import Answers, as_error
from facesift.worker.delivery.entry import Answer, Entry
from facesift.worker.delivery.records import Task
from facesift.worker.delivery.segments import Segments
from facesift.worker.errors import JobError
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from facesift.worker.state import StreamState

Steps = Generator[tuple[Entry, Answer | None], None, None]


class Examiner:
    def __init__(self, settings: Settings, pipeline: Pipeline) -> None:
        self._settings, self._pipeline = settings, pipeline
        self._answers = Answers(settings, pipeline)
        self._segments = Segments(settings, pipeline, self._answers)

    def examine(self, task: Task, entry: Entry, refusal: JobError | None = None) -> Steps:
        """Entries to save: one for each window of a long file, then one with the answer.

        With a `refusal`, the task fails for that reason and its video is never opened.
        """
        if task.silence:
            yield self._segments.abandon(task, entry)
        elif task.streamed:
            yield self._segments.examine(task, entry, refusal)
        else:
            yield from self._file(task, entry, task.malformed or refusal)

    def _file(self, task: Task, entry: Entry, refusal: JobError | None) -> Steps:
        job, verdict_id = task.job, self._answers.verdict_id(task.job, task.origin)
        try:
            if refusal:
                raise refusal
            self._pipeline.thresholds(job.policy)
            init = content.named_init(task, self._settings)
            with content.opened(task, self._settings) as raw, content.playable(raw, init) as path:
                # Only a file that is saved in its middle is worth reading twice for a digest.
                digest = content.digest(task, path) if entry.state else b""
                state = entry.stream_state() if digest == entry.digest else StreamState()
                with closing(self._pipeline.advance(state, path, final=True)) as windows:
                    for state in windows:
                        if state.position_s:
                            digest = digest or content.digest(task, path)
                            yield Entry(state=state.to_bytes(), digest=digest), None
            verdict = self._answers.judged(state, job, verdict_id, final=True)
        except Exception as failure:
            verdict = self._answers.failed(job, verdict_id, as_error(failure), final=True)
        answer = Answer.of(verdict, dead_letter=self._answers.dead_letter(task, verdict))
        done = Entry()
        done.apply(task, answer)
        yield done, answer
