"""The state store: what a worker must remember so that any other can carry on."""

import hashlib
import threading
import time
from collections.abc import Callable
from typing import Protocol


class ConflictError(Exception):
    """Another worker saved first. Nothing was written: load again."""


def revision(data: bytes | None) -> str:
    """A revision is a digest of the data, so repeating a save whose reply was lost is harmless."""
    return "" if data is None else hashlib.sha256(data).hexdigest()


class StateStore(Protocol):
    """Every method raises `OutageError` while the store is down, and is safe to repeat."""

    def load(self, key: str) -> bytes | None: ...

    def save(self, key: str, data: bytes, *, replacing: bytes | None, ttl_s: int) -> None:
        """Raises `ConflictError` unless the revision is still that of `replacing`."""

    def add(self, name: str, member: str, *, ttl_s: int) -> None:
        """Adds to a set, which expires `ttl_s` after the last addition."""

    def remove(self, name: str, *members: str) -> None: ...

    def members(self, name: str) -> set[str]: ...


class MemoryStore:
    """The store of a single process."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.RLock()
        self._values: dict[str, tuple[float, bytes]] = {}
        self._sets: dict[str, tuple[float, set[str]]] = {}

    def load(self, key: str) -> bytes | None:
        expiry, data = self._values.get(key, (0, b""))
        return data if self._clock() < expiry else None

    def save(self, key: str, data: bytes, *, replacing: bytes | None, ttl_s: int) -> None:
        with self._lock:
            if self.load(key) not in (replacing, data):
                raise ConflictError(key)
            self._values[key] = (self._clock() + ttl_s, data)

    def add(self, name: str, member: str, *, ttl_s: int) -> None:
        with self._lock:
            self._sets[name] = (self._clock() + ttl_s, self.members(name) | {member})

    def remove(self, name: str, *members: str) -> None:
        with self._lock:
            self._sets.get(name, (0, set()))[1].difference_update(members)

    def members(self, name: str) -> set[str]:
        with self._lock:
            expiry, members = self._sets.get(name, (0, set()))
            return set(members) if self._clock() < expiry else set()
