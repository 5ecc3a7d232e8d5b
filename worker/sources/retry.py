"""Retries a download, then decides whether the job or the store is at fault."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from facesift.worker.errors import JobError, OutageError
from facesift.worker.settings.inputs import InputSettings

Body = AbstractContextManager[tuple[int, Iterator[bytes]]]
"""A response: its declared size, or 0, and its content."""

BUSY_STATUSES = {429, 502, 503, 504}

_SAME_OUTAGE_S = 600
"""Failures further apart than this belong to separate outages."""


class PassingError(Exception):
    """A failure that may not happen again."""

    def __init__(
        self,
        message: str,
        store: str,
        store_answers: Callable[[], bool],
        *,
        busy: bool = False,
        expendable: bool = False,
    ) -> None:
        super().__init__(message)
        self.store = store
        self.store_answers = store_answers
        self.busy = busy
        """The server asked for patience."""
        self.expendable = expendable
        """It is one host among several sources, whose jobs wait behind this one."""


class _Outages:
    """For how long each store or URI has been failing without a break."""

    def __init__(self) -> None:
        self._spans: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def extend(self, key: str, now: float) -> float:
        with self._lock:
            self._spans = {k: s for k, s in self._spans.items() if now - s[1] < _SAME_OUTAGE_S}
            first, _ = self._spans.get(key, (now, now))
            self._spans[key] = first, now
        return now - first

    def end(self, key: str) -> None:
        with self._lock:
            self._spans.pop(key, None)


outages = _Outages()


def persist[T](attempt: Callable[[], T], uri: str, settings: InputSettings) -> T:
    """Call `attempt` until it succeeds or the tries run out.

    The job is blamed only if the store answered both before and after its last try.
    """
    answered = False
    for tries in range(1, settings.fetch_attempts + 1):
        try:
            return attempt()
        except PassingError as error:
            failure = error
        if tries < settings.fetch_attempts:
            time.sleep(settings.fetch_backoff_s * 2 ** (tries - 1))
        if tries == settings.fetch_attempts - 1:
            answered = failure.store_answers()

    up = answered and failure.store_answers()
    if up and not failure.busy:
        raise JobError("fetch_failed", f"{failure}, in each of {tries} tries.")
    failing_s = outages.extend(uri if up else failure.store, time.monotonic())
    if (up or failure.expendable) and failing_s > settings.max_outage_s:
        raise JobError(
            "fetch_failed",
            f"{failure}, for over {settings.max_outage_s:g} s (FACESIFT_MAX_OUTAGE_S).",
        )
    raise OutageError(f"{failure}.")
