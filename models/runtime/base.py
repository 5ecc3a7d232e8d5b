"""What every runtime takes and gives. Nothing here imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import nn

Pixels = NDArray[np.uint8]
Outputs = NDArray[np.float32]
Engine = Callable[[Pixels], Outputs]
"""Runs a graph on one row or more, from any thread. No row's output depends on another row."""


class EngineError(Exception):
    """An engine cannot be built, gives wrong outputs, or has lost its device."""


@dataclass(frozen=True)
class Graph:
    """A torch module with one input, a batch of pixels (uint8 or float), and one float output."""

    name: str
    key: str
    """Changes whenever the weights or the module's code do."""
    build: Callable[[], "nn.Module"]
    """Called only when no compiled engine is at hand, so that a warm start needs no torch."""
    shape: tuple[int, ...]
    """Of one row of the input."""
    cpu_batch: int = 1
    gpu_batch: int = 4
    """Engines run one batch size only: another would pick other kernels, and round differently."""
    exact: bool = False
    """Keeps FP32 where the hardware offers 16 bits."""
    engines: Path | None = None
    """A folder of engines compiled ahead of time, searched before the cache."""


class Runtime(ABC):
    """A way of running graphs."""

    name: str

    def __init__(self, cache: Path) -> None:
        import cv2

        self.cache = cache
        # Unlike os.cpu_count, this respects affinity and a container's CPU quota.
        self.cores = cv2.getNumberOfCPUs()
        self.concurrency = self.cores
        """How many calls at once keep an engine busy."""
        self.rows = self.capacity = 0
        """Over all batches so far: the rows that held real input, and all rows."""

    @abstractmethod
    def load(self, graph: Graph) -> Engine:
        """An engine that agrees with eager PyTorch. Raises EngineError."""

    def in_batches(self, run: Engine, size: int, pad: bool = True) -> Engine:
        """Lets `run` take any number of rows: it gets `size`, or without `pad` at most `size`."""

        def engine(rows: Pixels) -> Outputs:
            count, spare = len(rows), -len(rows) % size
            self.rows += count
            self.capacity += count + spare
            if spare and pad:
                rows = np.concatenate([rows, np.zeros((spare, *rows.shape[1:]), np.uint8)])
            rows = np.ascontiguousarray(rows)
            return np.concatenate([run(rows[i : i + size]) for i in range(0, count, size)])[:count]

        return engine
