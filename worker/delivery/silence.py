"""Tells a stream whose producer has vanished from one whose segments are merely queued."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from facesift.worker.delivery.backlog import Lane


@dataclass
class _Wait:
    since_s: float
    # Where the partition ended when the time ran out: a segment could still lie before that.
    end: int | None = None


class Silence:
    """The open streams of the partitions that a worker owns. Thread-safe."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._waits: dict[Lane, _Wait] = {}

    def heard(self, lanes: Iterable[Lane], now_s: float) -> None:
        with self._lock:
            self._waits.update({lane: _Wait(now_s) for lane in lanes})

    def ended(self, lane: Lane) -> None:
        with self._lock:
            self._waits.pop(lane, None)

    def restart(self, now_s: float) -> None:
        """Time in which Kafka was down does not count: no producer could have been heard."""
        with self._lock:
            self._waits = {lane: _Wait(now_s) for lane in self._waits}

    def abandoned(
        self,
        now_s: float,
        ends: Mapping[int, int],
        positions: Mapping[int, int],
        held: Callable[[Lane], bool],
    ) -> dict[Lane, int]:
        """Takes out the streams that have nothing more before an offset, which it gives."""
        found = {}
        with self._lock:
            for lane, wait in list(self._waits.items()):
                partition = lane[0]
                if partition not in ends:
                    del self._waits[lane]
                elif now_s - wait.since_s >= self._timeout_s and not held(lane):
                    wait.end = ends[partition] if wait.end is None else wait.end
                    if positions.get(partition, -1) >= wait.end:
                        found[lane] = wait.end
                        del self._waits[lane]
        return found
