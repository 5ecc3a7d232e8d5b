"""Signs that part of a file is missing. FFmpeg ends most cut files without raising."""

import os
import re
from contextlib import suppress

import av
from av.container import InputContainer

_MEDIA_BOXES = {b"mdat", b"moof", b"moov"}


def is_cut_short(descriptor: int, container: InputContainer) -> bool:
    """Whether the file ends before its own structure says that it should."""
    size = os.fstat(descriptor).st_size

    def read(offset: int, count: int) -> bytes:
        return os.pread(descriptor, count, max(offset, 0))

    match container.format.name.split(",")[0]:
        case "mov":
            offset, kind = 0, b""
            while offset + 8 <= size:
                box = read(offset, 16)
                length, kind = int.from_bytes(box[:4]), box[4:8]
                length = int.from_bytes(box[8:]) if length == 1 else length
                if length < 8:  # The box runs to the end of the file.
                    break
                offset += length
            # Phones append data that is not a box. A fragment's header is never last.
            return kind == b"moof" or (offset > size and kind in _MEDIA_BOXES)
        case "avi":
            offset = 0
            while (chunk := read(offset, 8))[:4] == b"RIFF":
                length = int.from_bytes(chunk[4:], "little")
                if length == 2**32 - 1:  # Written to a pipe.
                    break
                offset += 8 + length
            return offset > size
        case "mpegts":
            # The last packet, of 188 bytes or of 204 with error correction, starts with "G".
            return all(read(size - n, 1) != b"G" or size % m for n, m in _TS_PACKETS)
        case "gif":
            return b"\x00;" not in read(size - 2, 2) and not read(size - 64, 64).rstrip(
                b"\0\r\n "
            ).endswith(b";")
        case "apng":
            return b"IEND" not in read(size - 4096, 4096)
    return False


_TS_PACKETS = ((188, 188), (188, 192), (204, 204))


class DemuxerLog:
    """FFmpeg's error log: the only place where some demuxers say that they skipped data.

    It takes over the process's standard error. A Python callback would make decoder threads
    wait for the interpreter lock.
    """

    _LOSSY = ("matroska", "flv", "ogg", "asf")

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
        return bool(
            re.search(rb"exceeds specified max pixel|Picture size .* is invalid", self._read())
        )

    def _read(self) -> bytes:
        with suppress(BlockingIOError):
            self._text = self._text[-(2**16) :] + os.read(self._pipe, 2**16)
        return self._text
