"""The worker's log: one JSON object a line, with the video id and without URLs' secrets."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from facesift.worker.sources import redact

_video_id: ContextVar[str | None] = ContextVar("video_id", default=None)


@contextmanager
def about(video_id: str) -> Iterator[None]:
    """Puts the id on every line that this thread logs meanwhile."""
    token = _video_id.set(video_id)
    try:
        yield
    finally:
        _video_id.reset(token)


class JsonFormatter(logging.Formatter):
    """A record's `extra={"facts": {...}}` become fields. Control characters are escaped."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
            **getattr(record, "facts", {}),
        }
        if (video_id := _video_id.get()) is not None:
            line["video_id"] = redact(video_id)
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure(level: str) -> None:
    """`level` is facesift's alone: libraries print requests and credentials when they debug."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda *failure: logging.critical("crashed", exc_info=failure)
    logging.getLogger("facesift").setLevel(level)
    # It logs each reconnection as an error; the worker says once what is unavailable.
    logging.getLogger("kafka").propagate = level == "DEBUG"
