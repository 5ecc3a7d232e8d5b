"""A state store in memory, which passes the same contract suite as Redis."""

import threading
import time

from facesift.worker.delivery.store import ConflictError


class MemoryStore:
    def __init__(self, clock=time.monotonic) -> None:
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
