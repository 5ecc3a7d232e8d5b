"""Signs that part of a file is missing. FFmpeg ends most cut files without raising."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

import av

_Read = Callable[[int, int], bytes]

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_OGG_PAGE_BYTES = 2**16


def is_cut_short(descriptor: int, format_name: str) -> bool:
    """Whether the file ends before its own structure says that it should."""
    size = os.fstat(descriptor).st_size

    def read(offset: int, count: int) -> bytes:
        return os.pread(descriptor, count, max(offset, 0))

    match format_name.split(",")[0]:
        case "mov":
            return _boxes_overrun(read, size)
        case "matroska":
            return _segment_end(read(0, 256)) > size
        case "avi":
            return _riff_end(read) > size
        case "asf":
            properties = read(0, 2**16).partition(_ASF_FILE_PROPERTIES)[2]
            return int.from_bytes(properties[24:32], "little") > size
        case "mpegts":  # Packets of 188 bytes, each starting with "G"; 204 with error correction.
            return b"G" not in (read(size - 188, 1), read(size - 204, 1))
        case "ogg":  # The last page is flagged as such, and whole.
            page = read(size - _OGG_PAGE_BYTES, _OGG_PAGE_BYTES).rpartition(b"OggS\0")[2]
            return (
                len(page) < 22
                or not page[0] & 4
                or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
            )
        case "gif":
            return b"\0;" not in read(size - 64, 64)
        case "apng":
            return b"IEND" not in read(size - 4096, 4096)
    return False


def _boxes_overrun(read: _Read, size: int) -> bool:
    offset, kind = 0, b""
    while offset + 8 <= size:
        box = read(offset, 16)
        length, kind = int.from_bytes(box[:4]), box[4:8]
        length = int.from_bytes(box[8:]) if length == 1 else length
        if length < 8:  # The box runs to the end of the file.
            break
        offset += length
    # Phones append data that is not a box. A fragment's header is never last.
    return kind == b"moof" or (offset > size and kind in (b"mdat", b"moov"))


def _segment_end(head: bytes) -> int:
    """Where a Matroska file says that it ends, or 0 if it was written live."""
    start = head.find(b"\x18\x53\x80\x67") + 4
    if not 4 <= start < len(head):
        return 0
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length


def _riff_end(read: _Read) -> int:
    offset = 0
    while (chunk := read(offset, 8))[:4] == b"RIFF" and chunk[4:] != b"\xff" * 4:
        offset += 8 + int.from_bytes(chunk[4:], "little")
    return offset


class DemuxerLog:
    """FFmpeg's error log: the only place where some demuxers say that they skipped data.

    It takes over the process's standard error. A Python callback would make decoder threads
    wait for the interpreter lock.
    """

    _LOSSY = ("matroska", "flv", "ogg", "asf")
    _OVERSIZED = re.compile(rb"exceeds specified max pixel|Picture size [1-9].* is invalid")

    def __init__(self) -> None:
        self._pipe, writer = os.pipe()
        os.set_blocking(self._pipe, False)
        os.set_blocking(writer, False)
        os.dup2(writer, 2)
        av.logging.restore_default_callback()
        av.logging.set_libav_level(av.logging.ERROR)
        self._text = b""

    def clear(self) -> None:
        self._read()
        self._text = b""

    def saw_lost_data(self, format_name: str) -> bool:
        return format_name.startswith(self._LOSSY) and f"[{format_name} @".encode() in self._read()

    def saw_oversized_picture(self) -> bool:
        return bool(self._OVERSIZED.search(self._read()))

    def _read(self) -> bytes:
        with suppress(BlockingIOError):
            self._text = self._text[-(2**16) :] + os.read(self._pipe, 2**16)
        return self._text
