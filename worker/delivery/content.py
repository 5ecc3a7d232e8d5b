"""A task's video as a file that the pipeline can read."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from facesift.worker.delivery.fragments import layout
from facesift.worker.delivery.records import Task
from facesift.worker.errors import JobError, OutageError
from facesift.worker.settings import Settings
from facesift.worker.sources import fetch


@contextmanager
def opened(task: Task, settings: Settings) -> Iterator[Path]:
    task.fetching.set()
    try:
        with fetch(task.job.uri, settings) if task.job.uri else _spooled(task.content) as path:
            task.fetching.clear()
            yield path
    finally:
        task.fetching.clear()


def digest(task: Task, path: Path) -> bytes:
    """The same for two tasks only if they ask the same of the same content."""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(content + task.job.policy.encode()).digest()[:12]


def named_init(task: Task, settings: Settings) -> bytes:
    """The init segment at the job's `init_uri`, if it has one."""
    if not task.job.init_uri:
        return b""
    with fetch(task.job.init_uri, settings) as path:
        if init := layout(path).init:
            return init
    raise JobError("init_missing", "`init_uri` is not the init segment of a fragmented MP4")


def playable(path: Path, init: bytes) -> AbstractContextManager[Path]:
    """The file, behind `init` if it is a bare MP4 fragment."""
    found = layout(path)
    if found.init or not found.fragment:
        return nullcontext(path)
    if not init:
        raise JobError("init_missing", "an MP4 fragment needs its init segment, or an `init_uri`")
    return _spooled(init, path)


@contextmanager
def _spooled(head: bytes, tail: Path | None = None) -> Iterator[Path]:
    """A file without a name, so that a killed worker leaves no video on its disk."""
    with tempfile.TemporaryFile(buffering=0) as file:
        try:
            with open(file.fileno(), "wb", closefd=False) as sink:
                sink.write(head)
                if tail:
                    with tail.open("rb") as source:
                        shutil.copyfileobj(source, sink)
        except OSError as error:
            raise OutageError(f"cannot write to {tempfile.gettempdir()}: {error}") from None
        yield Path(f"/dev/fd/{file.fileno()}")
