"""Reads and writes a URI, by its scheme."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facesift.worker.errors import JobError, OutageError
from facesift.worker.media.decoding import check_file, check_size
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources import local
from facesift.worker.sources.retry import Body, PassingError, persist


@contextmanager
def fetch(uri: str, settings: InputSettings) -> Iterator[Path]:
    """A seekable file with the URI's content, if the allow-lists permit it.

    The path names an open descriptor and holds in this process only: what was checked is what
    is read, and a killed worker leaves no download behind. Raises `JobError` or `OutageError`.
    """
    scheme = uri.partition(":")[0].lower()
    if scheme == "file":
        descriptor = local.open_allowed(uri, settings)
    elif scheme in ("http", "https", "s3"):
        descriptor = _download(uri, scheme, settings)
    else:
        raise JobError("bad_uri", "The uri must start with file://, http://, https:// or s3://.")
    try:
        check_file(descriptor, settings)
        yield Path(f"/dev/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _download(uri: str, scheme: str, settings: InputSettings) -> int:
    # Imported here, since boto3 alone takes longer to import than a short clip does to scan.
    if scheme == "s3":
        from facesift.worker.sources import s3

        return persist(lambda: _spool(s3.get(uri, settings), settings), uri, settings)
    from facesift.worker.sources import http

    return persist(lambda: _spool(http.get(uri, settings), settings), uri, settings)


def _spool(body: Body, settings: InputSettings) -> int:
    deadline = time.monotonic() + settings.max_fetch_s
    with body as (declared_size, chunks):
        check_size(declared_size, settings)
        try:
            with tempfile.TemporaryFile() as file:
                for chunk in chunks:
                    check_size(file.tell() + len(chunk), settings)
                    if time.monotonic() > deadline:
                        raise JobError(
                            "timeout",
                            f"The download took over {settings.max_fetch_s:g} s "
                            "(FACESIFT_MAX_FETCH_S).",
                        )
                    file.write(chunk)
                file.seek(0)
                return os.dup(file.fileno())
        except OSError as error:
            if error.errno not in local.DISK_ERRORS:
                raise
            message = f"{tempfile.gettempdir()} cannot hold a download: {error.strerror}"
            raise PassingError(message, "disk", lambda: True, busy=True) from None


def put(uri: str, data: bytes, settings: InputSettings, content_type: str = "text/html") -> None:
    """Write to a path, `file://` or `s3://`, whole or not at all. Raises `OutageError`.

    The place is the operator's choice and not a job's, so the allow-lists do not apply.
    """
    if uri.startswith("s3://"):
        from facesift.worker.sources import s3

        s3.put(uri, data, content_type, settings)
        return
    path = local.path_of(uri) if uri.startswith("file:") else Path(uri)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(data)
            draft.replace(path)
    except OSError as error:
        raise OutageError(f"Cannot write to {path.parent}: {error.strerror}.") from None
