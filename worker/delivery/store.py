"""The state store: what a worker must remember so that any other can carry on."""

import hashlib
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
