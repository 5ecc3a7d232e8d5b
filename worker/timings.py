"""Seconds spent in each stage of the pipeline, summed over threads."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

STAGES = ("decode", "search", "follow", "identity", "crop", "motion", "score")


class Timings:
    """`decode` is the wait for frames: the decoder itself runs ahead, in another process."""

    def __init__(self) -> None:
        self._seconds = dict.fromkeys(STAGES, 0.0)
        self._lock = threading.Lock()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        with self._lock:
            self._seconds[name] += time.perf_counter() - began

    def waiting[Item](self, name: str, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with the wait for each counted as a stage."""
        iterator = iter(items)
        while True:
            with self.stage(name):
                item = next(iterator, None)
            if item is None:
                return
            yield item

    def snapshot(self) -> dict[str, float]:
        with self._lock:
            return dict(self._seconds)
