"""What the state store holds for one file or stream."""

import logging
from typing import Literal, NamedTuple, Self

import msgpack
from pydantic import BaseModel

from facesift.schemas.dead_letter import DeadLetter
from facesift.schemas.verdict import Verdict
from facesift.worker.delivery.records import Task
from facesift.worker.delivery.stream import Stream
from facesift.worker.state import StreamState

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    """What is published for a task, as JSON, so that a repeat is identical to the byte."""

    verdicts: tuple[str, ...] = ()
    dead_letter: str | None = None

    @classmethod
    def of(cls, *verdicts: Verdict, dead_letter: DeadLetter | None = None) -> Self:
        texts = tuple(verdict.model_dump_json() for verdict in verdicts)
        return cls(texts, dead_letter.model_dump_json() if dead_letter else None)


class Applied(NamedTuple):
    """The last record of a partition that the state includes."""

    offset: int
    timestamp_ms: int  # The greatest so far, as producers' clocks can step back.
    answer: Answer


class Entry(BaseModel):
    format_version: Literal[1] = 1
    # The pipeline's StreamState: the only part with crops and embeddings.
    state: bytes = b""
    # A producer that does not key its records scatters a stream, hence one for each partition.
    applied: dict[int, Applied] = {}

    # A file that is saved in its middle: its content, which must be the same on resuming.
    digest: bytes = b""

    stream: Stream | None = None
    began: str = ""
    partition: int = -1
    verdict: str | None = None

    @classmethod
    def from_bytes(cls, data: bytes | None) -> Self:
        """State that cannot be read is as good as lost, and the stream's verdict will say so."""
        try:
            if data is not None:
                entry = cls.model_validate(msgpack.unpackb(data, strict_map_key=False))
                entry.stream_state()
                return entry
        except (ValueError, TypeError):
            log.error("refused saved state of an unknown format: run one version in each pool")
        return cls()

    def to_bytes(self) -> bytes:
        return bytes(msgpack.packb(self.model_dump(), default=sorted))

    def stream_state(self) -> StreamState:
        return StreamState.from_bytes(self.state) if self.state else StreamState()

    @property
    def open(self) -> bool:
        """Whether a final verdict is still to come."""
        return not self.stream.ended if self.stream else not self.applied

    def answer(self, task: Task) -> Answer | None:
        """What to publish for a task that the state already includes; None for a new task."""
        last = self.applied.get(task.origin.partition)
        if task.silence:
            if self.stream is None:
                return None
            moved = self.partition != task.origin.partition
            if moved or (last and last.offset >= task.origin.offset):
                return Answer()  # Another worker has heard from the stream since.
            if self.stream.abandoned and self.verdict:
                return Answer((self.verdict,))
            return Answer() if self.stream.ended else None
        if not last or task.origin.offset > last.offset:
            return None
        if task.origin.timestamp_ms > last.timestamp_ms:
            return None  # The topic was made anew, and its offsets began again.
        # An earlier record's answer was acknowledged before the last record was begun.
        return last.answer if task.origin.offset == last.offset else Answer()

    def apply(self, task: Task, answer: Answer) -> None:
        partition, offset, timestamp_ms = task.origin
        last = self.applied.get(partition)
        timestamp_ms = max(timestamp_ms, last.timestamp_ms if last else -1)
        self.applied[partition] = Applied(offset, timestamp_ms, answer)
        self.partition = partition
