"""Words a task's outcome as verdicts and dead letters."""

import errno
import hashlib
import logging
from datetime import UTC, datetime, timedelta

from facesift.schemas.dead_letter import DeadLetter
from facesift.schemas.job import Job
from facesift.schemas.verdict import Decision, Error, Reason, Verdict
from facesift.worker.delivery.records import Task
from facesift.worker.errors import JobError, OutageError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.evidence import EvidenceWriter
from facesift.worker.settings import Settings
from facesift.worker.sources import redact
from facesift.worker.state import StreamState

log = logging.getLogger(__name__)

EPOCH = datetime.fromtimestamp(0, UTC)
MAX_TIMESTAMP_MS = 2**47
EXHAUSTED = (errno.ENOSPC, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)


def as_error(failure: Exception) -> Error:
    """What a job is told about its failure. An outage is not the job's, and is raised again."""
    if isinstance(failure, OutageError):
        raise failure
    if isinstance(failure, OSError) and failure.errno in EXHAUSTED:
        raise OutageError(f"the worker's machine has run out: {failure}") from None
    if isinstance(failure, JobError):
        return Error(code=failure.code, message=redact(failure.message)[:1000])
    log.error("unexpected failure", exc_info=failure)
    return Error(code="internal", message=f"{type(failure).__name__}: see the worker's log")


class Answers:
    def __init__(self, settings: Settings, pipeline: Pipeline) -> None:
        self._settings, self._pipeline = settings, pipeline
        self._evidence = EvidenceWriter(settings, pipeline.bundle, pipeline.runtime)

    def verdict_id(self, job: Job, *parts: object) -> str:
        """Follows from the pool and the records, so that every worker arrives at the same one."""
        text = repr((self._settings.namespace, job.video_id, *map(str, parts)))
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def judged(
        self,
        state: StreamState,
        job: Job,
        verdict_id: str,
        *,
        final: bool,
        reasons: frozenset[Reason] = frozenset(),
        previous: Verdict | None = None,
    ) -> Verdict:
        """`reasons` weigh on this verdict without staying in the state: a gap may yet be filled."""
        try:
            weighed = state.model_copy(update={"reasons": state.reasons | reasons})
            verdict = self._pipeline.verdict(weighed, job, verdict_id, final)
            return self._evidence.attach(verdict, state.exhibits, previous=previous)
        except Exception as failure:
            return self.failed(job, verdict_id, as_error(failure), final=final)

    def failed(self, job: Job, verdict_id: str, error: Error, *, final: bool) -> Verdict:
        return Verdict(
            **job.model_dump(include={"video_id", "sequence", "metadata", "policy"}),
            verdict_id=verdict_id,
            final=final,
            decision=Decision.ERROR,
            model=self._pipeline.model_info,
            error=error,
        )

    def dead_letter(self, task: Task, verdict: Verdict) -> DeadLetter | None:
        if verdict.error is None:
            return None
        uris = task.job.model_dump(include={"uri", "init_uri"}, exclude_none=True)
        job = task.job.model_copy(update={name: redact(uri) for name, uri in uris.items()})
        timestamp_ms = min(max(task.origin.timestamp_ms, 0), MAX_TIMESTAMP_MS)
        return DeadLetter(
            verdict_id=verdict.verdict_id,
            video_id=job.video_id,
            error=verdict.error,
            job=None if task.malformed else job,
            topic=self._settings.videos_topic,
            partition=task.origin.partition,
            offset=task.origin.offset,
            submitted_at=EPOCH + timedelta(milliseconds=timestamp_ms),
        )
