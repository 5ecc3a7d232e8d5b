"""Keeps compiled engines on disk, safely between processes, each with its eager outputs."""

import hashlib
import io
import logging
import threading
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from facesift.models.runtime import parity
from facesift.models.runtime.base import Engine, EngineError, Graph

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
# Tracing and exporting change torch's global state.
_compiling = threading.Lock()


def cached_engine(
    graph: Graph,
    cache: Path,
    target: str,
    compile_graph: Callable[[Graph], bytes],
    start: Callable[[bytes], Engine],
) -> Engine:
    """Loads the graph's engine, compiling it if no sound one is stored, and checks its outputs.

    `target` names all else that the engine depends on: runtime, version, hardware and batch size.
    """
    facts = (FORMAT_VERSION, version("facesift"), graph.key, graph.shape, graph.exact, target)
    name = f"{graph.name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}.engine"
    for folder in (graph.engines, cache):
        if folder and (engine := _read(graph, folder / name, start)):
            return engine

    from filelock import FileLock

    try:
        cache.mkdir(parents=True, exist_ok=True)
        with _compiling, FileLock(cache / "compiling.lock"):
            if engine := _read(graph, cache / name, start):
                return engine
            log.info("compiling the %s engine, once", graph.name)
            compiled, expected = compile_graph(graph), parity.reference(graph)
            engine = start(compiled)
            parity.check(graph, engine, expected)
            partial = cache / f"{name}.partial"
            with zipfile.ZipFile(partial, "w") as archive:
                archive.writestr("engine", compiled)
                with archive.open("reference.npy", "w") as file:
                    np.save(file, expected)
            partial.replace(cache / name)
            return engine
    except OSError as error:
        raise EngineError(
            f"cannot keep engines in {cache} ({error.strerror}): "
            "set FACESIFT_CACHE_DIR to a folder that you can write to"
        ) from error
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise EngineError(f"cannot compile the {graph.name} engine: {cause}") from error


def _read(graph: Graph, path: Path, start: Callable[[bytes], Engine]) -> Engine | None:
    try:
        # The archive's checksums catch damage before a native parser meets it.
        with zipfile.ZipFile(path) as archive:
            engine = start(archive.read("engine"))
            parity.check(graph, engine, np.load(io.BytesIO(archive.read("reference.npy"))))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, zipfile.BadZipFile, KeyError, RuntimeError, EngineError) as error:
        log.warning("discarding the stored engine %s: %s", path, error)
        return None
    return engine
