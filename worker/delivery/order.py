"""The order of delivery. docs/delivery.md says what a failure after each step does."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from facesift.worker.delivery.backlog import Backlog, Ticket
from facesift.worker.delivery.entry import Answer, Entry
from facesift.worker.delivery.examiner import Examiner
from facesift.worker.delivery.silence import Silence
from facesift.worker.delivery.store import StateStore
from facesift.worker.errors import JobError, OutageError
from facesift.worker.settings import Settings

# From this many dead workers on, a job runs alone, so that its neighbours are not blamed for it.
SUSPECT_CRASHES = 2


class PostponedError(Exception):
    """The task gives way to others, and goes on later from its saved state."""


def open_streams(partition: int) -> str:
    """The set from which a partition's next owner learns which streams to wait for."""
    return f"open:{partition}"


@dataclass
class Courier:
    settings: Settings
    store: StateStore
    examiner: Examiner
    publish: Callable[[Answer], None]
    backlog: Backlog
    silence: Silence
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    _attempts: set[str] = field(default_factory=set)

    def deliver(self, ticket: Ticket) -> None:
        """Takes a task through the five steps. After any exception it is safe to begin again."""
        task = ticket.task

        # 1. Load the state. A task that it already includes goes straight to step 4.
        saved = self.store.load(task.key)
        entry = Entry.from_bytes(saved)
        answer = entry.answer(task)

        if answer is None:
            # 2. Decode, track and score, changing no state. A long file comes window by window.
            with (
                self._attempt(ticket) as attempt,
                closing(self.examiner.examine(task, entry, attempt.refusal)) as steps,
            ):
                for entry, answer in steps:
                    # 3. Save state and answer together, only if the revision is unchanged.
                    data = entry.to_bytes()
                    ttl_s = self.settings.state_ttl_s if entry.open else self.settings.verdict_ttl_s
                    self.store.save(task.key, data, replacing=saved, ttl_s=ttl_s)
                    saved = data
                    if answer is None:
                        attempt.progressed()
                        if not self.backlog.may_go_on(ticket, time.monotonic()):
                            raise PostponedError
        assert answer is not None

        # 4. Publish, and wait for the acknowledgement.
        self.publish(answer)

        # 5. Release the offset. The consumer commits it once all before it are released too.
        self._watch(ticket, entry)
        self.backlog.finish(ticket)

    def withdraw(self) -> None:
        """Before a planned exit, which must not count against the tasks that it cuts short."""
        with suppress(OutageError):
            for name in list(self._attempts):
                self.store.remove(name, self.name)

    @contextmanager
    def _attempt(self, ticket: Ticket) -> Iterator["_Attempt"]:
        """Leaves this worker's name on the task while it runs. Names left behind are crashes."""
        task, ttl_s = ticket.task, self.settings.verdict_ttl_s
        if task.streamed:
            self.store.add(open_streams(task.origin.partition), task.job.video_id, ttl_s=ttl_s)
        name = f"attempts:{task.origin}:{task.job.video_id}"
        attempt = _Attempt(self.store, name, self.store.members(name) - {self.name})
        if len(attempt.crashes) >= self.settings.max_crashes and not task.silence:
            message = f"{len(attempt.crashes)} workers died while they examined this job"
            attempt.refusal = JobError("kills_workers", message)
        elif len(attempt.crashes) >= SUSPECT_CRASHES and not ticket.alone:
            ticket.alone = True
            raise PostponedError
        self.store.add(name, self.name, ttl_s=ttl_s)
        self._attempts.add(name)
        try:
            yield attempt
        finally:
            self._attempts.discard(name)
            self.store.remove(name, self.name)

    def _watch(self, ticket: Ticket, entry: Entry) -> None:
        task = ticket.task
        if not task.streamed:
            return
        if entry.open and entry.partition == task.origin.partition:
            self.silence.heard([ticket.lane], time.monotonic())
        else:
            self.silence.ended(ticket.lane)
            self.store.remove(open_streams(task.origin.partition), task.job.video_id)


@dataclass
class _Attempt:
    store: StateStore
    name: str
    crashes: set[str]
    refusal: JobError | None = None

    def progressed(self) -> None:
        """A long file outlives many workers: only those that die at one place in it count."""
        if self.crashes:
            self.store.remove(self.name, *self.crashes)
            self.crashes = set()
