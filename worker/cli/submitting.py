"""What `facesift submit` does with files and with a live source."""

import signal
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import typer

from facesift.schemas.verdict import Reason
from facesift.worker.cli.table import plain, print_table
from facesift.worker.client import Client, Job, TooLargeError, Verdict
from facesift.worker.errors import SetupError
from facesift.worker.sources import redact


class Output(NamedTuple):
    wait: bool
    as_json: bool
    timeout_s: float | None

    def verdicts(self, client: Client) -> AbstractContextManager[Iterator[Verdict]]:
        return client.verdicts(timeout_s=self.timeout_s) if self.wait else nullcontext(iter(()))

    def submitted(self, video_id: str) -> None:
        if not self.as_json:
            note = ", waiting for a worker's verdict" if self.wait else ""
            typer.echo(f"submitted {plain(video_id)}{note}", err=self.wait)

    def arrived(self, verdict: Verdict) -> None:
        if self.as_json:
            print(verdict.model_dump_json(ensure_ascii=True), flush=True)
        elif not verdict.final:
            score = "" if verdict.score is None else f" {verdict.score:.2f}"
            detail = f": {plain(verdict.error.message)}" if verdict.error else score
            typer.echo(f"segment {verdict.sequence}: {verdict.decision}{detail}")

    def concluded(self, finals: list[Verdict]) -> bool:
        if finals and not self.as_json:
            print_table(finals)
        return not any(verdict.error for verdict in finals)


def files(client: Client, sources: list[str], template: Job, named: bool, output: Output) -> bool:
    """Whether every source was sent, and none got an `error`."""
    listed = [one for source in sources for one in _listed(source)]
    if named and len(listed) > 1:
        raise SetupError("--id takes a single source")
    awaited: Counter[str] = Counter()
    finals: list[Verdict] = []
    with output.verdicts(client) as verdicts:
        for source in listed:
            name = redact(source).encode(errors="backslashreplace").decode()
            job = template if named else template.model_copy(update={"video_id": name})
            try:
                _send(client, job, source)
            except OSError as error:
                typer.echo(f"facesift: cannot read {plain(source)}: {error.strerror}", err=True)
                continue
            awaited[job.video_id] += 1
            output.submitted(job.video_id)
        sent = awaited.total()
        while awaited.total() and (verdict := next(verdicts, None)):
            if verdict.final and awaited[verdict.video_id]:
                awaited[verdict.video_id] -= 1
                output.arrived(verdict)
                finals.append(verdict)
    return output.concluded(finals) and sent == len(listed)


def _listed(source: str) -> list[str]:
    if "://" in source or not Path(source).is_dir():
        return [source]
    from facesift.worker.scan import list_files

    return list_files([source])


def _send(client: Client, job: Job, source: str) -> None:
    """A file travels in its record if it fits, so that the workers need no access to it."""
    if "://" not in source:
        path = Path(source)
        if 0 < path.stat().st_size < client.settings.max_record_bytes:
            with suppress(TooLargeError):
                return client.submit(job, path.read_bytes())
        source = path.resolve().as_uri()
    return client.submit(job.model_copy(update={"uri": source}))


def stream(client: Client, sources: list[str], template: Job, named: bool, output: Output) -> bool:
    """Sends until the source ends or a signal comes, and then ends the stream."""
    name = f"live-{uuid.uuid4().hex[:12]}"
    job = template if named else template.model_copy(update={"video_id": name})
    ended: Future[Verdict] = Future()
    with output.verdicts(client) as verdicts:
        output.submitted(job.video_id)
        following = (verdict for verdict in verdicts if verdict.video_id == job.video_id)
        if output.wait:
            threading.Thread(target=_follow, args=(following, output, ended), daemon=True).start()
        try:
            client.submit_stream(job, _until_signalled(sources[0]))
        except TooLargeError as error:
            raise SetupError(
                f"{error}: raise its max.message.bytes and FACESIFT_MAX_RECORD_BYTES"
            ) from None
        return output.concluded([ended.result()] if output.wait else [])


def _until_signalled(source: str) -> Iterator[bytes]:
    """The first SIGINT or SIGTERM ends the stream after its current segment; a second aborts."""
    from facesift.worker.live import segments

    signalled = threading.Event()

    def stop(number: int, _: object) -> None:
        signalled.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    for segment in segments(source):
        yield segment
        if signalled.is_set():
            break
    for number, handler in before.items():
        signal.signal(number, handler)


def _follow(verdicts: Iterator[Verdict], output: Output, ended: Future[Verdict]) -> None:
    try:
        for verdict in verdicts:
            output.arrived(verdict)
            if verdict.final and Reason.STREAM_ABANDONED not in verdict.reasons:
                return ended.set_result(verdict)
    except Exception as error:
        ended.set_exception(error)
