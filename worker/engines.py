"""The pipeline's networks, each loaded when it is first needed and then shared by all jobs."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from facesift.models.bundle import Bundle, BundleError
from facesift.models.runtime import (
    Engine,
    EngineError,
    Runtime,
    detector_graph,
    motion_graph,
    open_runtime,
)
from facesift.worker.errors import SetupError
from facesift.worker.faces import Finder
from facesift.worker.identity import Embedder
from facesift.worker.settings import Settings


class Engines:
    """Every method raises SetupError if its part cannot be loaded."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parts: dict[str, Any] = {}
        self._lock = threading.RLock()

    def bundle(self) -> Bundle:
        return self._once("bundle", lambda: Bundle.open(self._settings.model))

    def runtime(self) -> Runtime:
        settings = self._settings
        return self._once("runtime", lambda: open_runtime(settings.runtime, settings.cache_dir))

    def finder(self) -> Finder:
        return self._once("finder", lambda: Finder(self.runtime(), self._settings.min_face_px))

    def embedder(self) -> Embedder:
        return self._once("embedder", lambda: Embedder(self._settings, self.runtime()))

    def detector(self) -> Engine:
        return self._once("detector", lambda: self.runtime().load(detector_graph(self.bundle())))

    def motion(self) -> Engine:
        return self._once("motion", lambda: self.runtime().load(motion_graph(self.bundle())))

    def scorers(self) -> ThreadPoolExecutor:
        """The threads on which triplets are scored while their jobs go on tracking."""
        return self._once("scorers", lambda: ThreadPoolExecutor(self.runtime().concurrency))

    def _once[Part](self, name: str, load: Callable[[], Part]) -> Part:
        if name not in self._parts:
            with self._lock:
                try:
                    if name not in self._parts:
                        self._parts[name] = load()
                except (BundleError, EngineError) as error:
                    raise SetupError(str(error)) from error
        return self._parts[name]
