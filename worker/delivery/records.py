"""How a job travels in a Kafka record: as JSON, or as video bytes described by headers."""

import codecs
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from facesift.schemas.job import Job
from facesift.worker.errors import JobError

Headers = list[tuple[str, bytes]]

MEDIA_TYPES = (b"video/", b"image/")
# A replayed dead letter names the group that failed it, and other groups pass over it.
GROUP_HEADER = "facesift-group"
MAX_METADATA_BYTES = 2**16
MAX_METADATA_DEPTH = 32


class Origin(NamedTuple):
    """Where a record lies. The timestamp tells it from a record of a since deleted topic."""

    partition: int
    offset: int
    timestamp_ms: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


@dataclass(frozen=True)
class Task:
    """One thing for a worker to deliver."""

    origin: Origin
    job: Job
    content: bytes = field(default=b"", repr=False)
    # Set for a record that is no job; `job` then holds only the best guess at a video id.
    malformed: JobError | None = None
    # True where no record came: the stream has nothing before `origin.offset` left to send.
    silence: bool = False
    # Set for as long as its video is being fetched, which needs no core.
    fetching: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)

    @property
    def streamed(self) -> bool:
        return self.silence or self.job.sequence is not None

    @property
    def key(self) -> str:
        """Names the state. Each whole file has its own, so a resubmission is judged afresh."""
        return f"{'stream' if self.streamed else self.origin}:{self.job.video_id}"


def encode(job: Job, content: bytes | None = None) -> tuple[bytes, Headers]:
    """The value and headers of a job's record. Its key is the video id."""
    if content is None:
        return job.model_dump_json(exclude_defaults=True).encode(), []
    fields = job.model_dump(include={"sequence", "final", "policy", "metadata"}, exclude_none=True)
    headers = [
        (name, value.encode() if isinstance(value, str) else to_json(value))
        for name, value in fields.items()
    ]
    return content, [("content-type", b"video/*"), *headers]


def parse(
    origin: Origin,
    key: bytes | None,
    value: bytes | None,
    headers: Iterable[tuple[str, bytes | None]],
) -> Task:
    """Never raises: a record that is no job becomes a task that says why."""
    named = {name.lower(): text for name, text in headers if text}
    holds_video = named.get("content-type", b"").lower().startswith(MEDIA_TYPES)
    fields: Any = None
    try:
        fields = _from_headers(key, named) if holds_video else _from_json(value or b"")
        job = Job.model_validate(fields)
        task = Task(origin, job, (value or b"") if holds_video else b"")
        _check(task)
        return task
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'])) or 'the record'}: {first['msg']}"
    except ValueError as error:
        problem = str(error)
    video_id = (key or b"").decode(errors="backslashreplace")[:4096] or f"record-{origin}"
    job = Job(video_id=video_id)
    with suppress(ValidationError, KeyError, TypeError):
        job = Job(video_id=fields["video_id"])
    return Task(origin, job, malformed=JobError("malformed_job", problem))


def _from_json(value: bytes) -> Any:
    try:
        return from_json(value.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(
            f"the record is not JSON ({error}); video in a record needs a `content-type: "
            "video/...` header"
        ) from None


def _from_headers(key: bytes | None, headers: dict[str, bytes]) -> dict[str, Any]:
    if not key:
        raise ValueError("a record that holds video needs the video id as its key")
    names = ("schema_version", "sequence", "final", "policy", "metadata")
    fields: dict[str, Any] = {"video_id": key.decode()}
    for name in headers.keys() & names:
        try:
            if name in ("final", "policy"):
                fields[name] = headers[name].decode()
            else:
                fields[name] = from_json(headers[name], allow_inf_nan=False)
        except ValueError as error:
            raise ValueError(f"the `{name}` header cannot be read: {error}") from None
    return fields


def _check(task: Task) -> None:
    job = task.job
    if not (job.uri or task.content or (task.streamed and job.final)):
        raise ValueError("the job has neither a `uri` nor video in its record")
    if _depth(job.metadata) > MAX_METADATA_DEPTH or len(to_json(job.metadata)) > MAX_METADATA_BYTES:
        raise ValueError(
            f"metadata: over {MAX_METADATA_BYTES} bytes, or over {MAX_METADATA_DEPTH} levels deep"
        )


def _depth(value: Any) -> int:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return 1 + max(map(_depth, items), default=0)
    return 0
