"""Fragmented MP4: a fragment can be decoded only behind its stream's init segment."""

import struct
from pathlib import Path
from typing import NamedTuple

MAX_INIT_BYTES = 2**20
MAX_BOXES = 64


class Layout(NamedTuple):
    """What a file holds. Both fields are empty for any other format, and for a plain MP4."""

    init: bytes = b""
    fragment: bool = False


def layout(path: Path) -> Layout:
    """Reads the top-level boxes up to the first media."""
    init = b""
    with path.open("rb") as file:
        for _ in range(MAX_BOXES):
            header = file.read(8)
            if len(header) < 8:
                return Layout(init if b"mvex" in init else b"")
            size, kind = struct.unpack(">I4s", header)
            if kind == b"moof":
                return Layout(init, fragment=True)
            if kind == b"mdat" or size < 8 or len(init) + size > MAX_INIT_BYTES:
                break
            body = file.read(size - 8)
            if len(body) < size - 8:
                break
            if kind in (b"ftyp", b"moov"):
                init += header + body
    return Layout()
