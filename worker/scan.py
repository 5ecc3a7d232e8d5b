"""Files and folders to verdicts, with no server: the function behind `facesift scan`."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

from facesift.schemas.job import Job
from facesift.schemas.verdict import Decision, Error, Verdict
from facesift.worker.errors import JobError, OutageError, SetupError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.exhibits import Exhibits
from facesift.worker.settings import Settings
from facesift.worker.state import StreamState

log = logging.getLogger(__name__)

Source = str | os.PathLike[str]

NOT_VIDEO = {
    *(".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".toml", ".ini", ".db", ".log"),
    *(".txt", ".md", ".html", ".pdf", ".docx", ".xlsx", ".py", ".sh", ".zip"),
    *(".srt", ".vtt", ".ass", ".nfo", ".xmp", ".aae", ".mp3", ".wav", ".flac", ".m4a", ".aac"),
}
"""Passed over inside a folder. Anything else gets a verdict, since uploads are often misnamed."""


def scan(
    paths: Source | Iterable[Source],
    settings: Settings | None = None,
    *,
    model: Source | None = None,
    policy: str = "default",
) -> Iterator[Verdict]:
    """A verdict for each file, and for each file in each folder, in order, using every core.

    A file that cannot be read gets an `error` verdict. Raises SetupError for a wrong model or
    setting.
    """
    settings = settings or Settings()
    if model is not None:
        settings = settings.model_copy(update={"model": Path(model)})
    files = list_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    return (verdict for verdict, _ in scan_files(Pipeline(settings), files, policy))


def list_files(paths: Iterable[Source]) -> list[str]:
    """The paths as given, with each folder replaced by its files. An empty folder stays."""
    names = [os.fspath(path) for path in paths]
    return [file for name in names for file in [*_walk(name, set())] or [name]]


def scan_files(
    pipeline: Pipeline,
    files: Iterable[str],
    policy: str = "default",
    on_progress: Callable[[float], object] = lambda seconds: None,
) -> Iterator[tuple[Verdict, Exhibits]]:
    """Each file's verdict and the faces behind it. `on_progress` hears of each window examined."""
    try:
        pipeline.thresholds(policy)
    except JobError as error:
        raise SetupError(error.message) from None
    stopped = threading.Event()

    def failed(video_id: str, code: str, message: str) -> Verdict:
        return Verdict(
            verdict_id="",
            video_id=video_id,
            decision=Decision.ERROR,
            model=pipeline.model_info,
            policy=policy,
            error=Error(code=code, message=message),
        )

    def judge(file: str) -> tuple[Verdict, Exhibits]:
        # A name that is not UTF-8 cannot go into JSON as it is.
        video_id = os.fsencode(file).decode(errors="backslashreplace")
        state, done_s = StreamState(), 0.0
        try:
            if Path(file).is_dir():
                raise JobError("not_found", "The folder holds no video that can be read.")
            for state in pipeline.advance(StreamState(), Path(file), final=True):
                if stopped.is_set():
                    raise CancelledError
                on_progress(state.clock_s + state.position_s - done_s)
                done_s = state.clock_s + state.position_s
            verdict = pipeline.verdict(state, Job(video_id=video_id, policy=policy), "", True)
        except (SetupError, OutageError, CancelledError):
            raise
        except JobError as error:
            verdict = failed(video_id, error.code, error.message)
        except Exception as error:
            log.exception("unexpected failure on %r", video_id)
            verdict = failed(video_id, "internal", f"{type(error).__name__}: see the log.")
        verdict.verdict_id = hashlib.sha256(verdict.model_dump_json().encode()).hexdigest()[:32]
        return verdict, state.exhibits

    with ThreadPoolExecutor(pipeline.jobs) as pool:
        try:
            cases = pool.map(judge, files)
            # The first files are decoded and tracked while the last engines load.
            pipeline.load()
            yield from cases
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def _walk(path: str, visited: set[str]) -> Iterator[str]:
    try:
        with os.scandir(path) as found:
            entries = sorted(found, key=lambda entry: entry.name)
    except OSError:
        # A file, or something whose verdict will say why it cannot be read.
        yield path
        return
    visited.add(os.path.realpath(path))
    for entry in entries:
        passed_over = Path(entry.name).suffix.lower() in NOT_VIDEO and not entry.is_dir()
        looping = entry.is_dir() and os.path.realpath(entry.path) in visited
        if not (entry.name.startswith(".") or passed_over or looping):
            yield from _walk(entry.path, visited)
