"""Keeps compiled engines on disk, safely between processes, each with its eager outputs."""

import hashlib
import json
import logging
import threading
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facesift.models.files import drafted
from facesift.models.runtime import parity
from facesift.models.runtime.base import Engine, EngineError, Graph

log = logging.getLogger(__name__)

Blob = NDArray[np.uint8]
FORMAT_VERSION = 1
# Tracing and exporting change torch's global state.
_compiling = threading.Lock()


def cached_engine(
    graph: Graph,
    cache: Path,
    target: str,
    compile_graph: Callable[[Graph], bytes],
    start: Callable[[Blob], Engine],
) -> Engine:
    """Loads the graph's engine, compiling it if no sound one is stored, and checks its outputs.

    `target` names all else that the engine depends on: runtime, version, hardware and batch size.
    """
    key = (FORMAT_VERSION, version("facesift"), graph.key, graph.shape, graph.exact, target)
    name = f"{graph.name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.engine"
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
            compiled = np.frombuffer(bytearray(compile_graph(graph)), np.uint8)
            engine, expected = start(compiled), parity.reference(graph)
            parity.check(graph, engine, expected)
            facts = {"crc32": zlib.crc32(compiled.data), "reference": expected.tolist()}
            with drafted(cache / name) as draft:
                draft.write_bytes(compiled.data)
            with drafted((cache / name).with_suffix(".json")) as draft:
                draft.write_text(json.dumps(facts))
            return engine
    except OSError as error:
        raise EngineError(
            f"cannot keep engines in {cache} ({error.strerror}): "
            "set FACESIFT_CACHE_DIR to a folder that you can write to"
        ) from error
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise EngineError(f"cannot compile the {graph.name} engine: {cause}") from error


def _read(graph: Graph, path: Path, start: Callable[[Blob], Engine]) -> Engine | None:
    try:
        facts = json.loads(path.with_suffix(".json").read_bytes())
        # Mapped, the weights load at once and all workers on a machine share them.
        compiled = np.memmap(path, mode="c")
        # A native parser must not meet a damaged file.
        if zlib.crc32(compiled.data) != facts["crc32"]:
            raise ValueError("it is damaged")
        engine = start(compiled)
        parity.check(graph, engine, np.array(facts["reference"], np.float32))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, RuntimeError, EngineError) as error:
        log.warning("discarding the stored engine %s: %s", path, error)
        return None
    return engine
