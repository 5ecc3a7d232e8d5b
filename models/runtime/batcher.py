"""Joins the rows that several jobs ask for at once into one call of a device's engine."""

from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np

from facesift.models.runtime.base import Engine, EngineError, Outputs, Pixels


class Batcher:
    """An engine that calls `run` from one thread only.

    It never waits for a batch to fill: rows gather by themselves while the device is busy.
    """

    def __init__(self, run: Engine, size: int) -> None:
        self._run, self._size = run, size
        self._waiting: SimpleQueue[tuple[Pixels, Future[Outputs]]] = SimpleQueue()
        # Its thread ends with the batcher, which frees the device's memory, or before Python does.
        self._thread = ThreadPoolExecutor(1, "batcher")

    def __call__(self, rows: Pixels) -> Outputs:
        outputs: Future[Outputs] = Future()
        self._waiting.put((rows, outputs))
        self._thread.submit(self._serve_until, outputs)
        return outputs.result()

    def _serve_until(self, due: Future[Outputs]) -> None:
        while not due.done():
            calls = [self._waiting.get()]
            while sum(len(rows) for rows, _ in calls) < self._size and not self._waiting.empty():
                calls.append(self._waiting.get())
            try:
                outputs = self._run(np.concatenate([rows for rows, _ in calls]))
            except Exception as error:
                for _, future in calls:
                    future.set_exception(EngineError(f"the device failed: {error}"))
                continue
            for rows, future in calls:
                future.set_result(outputs[: len(rows)])
                outputs = outputs[len(rows) :]
