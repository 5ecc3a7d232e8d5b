"""The pipeline's side of decoding: frames from a decoder process, within the limits."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from facesift.worker.errors import JobError
from facesift.worker.media.process import Decoder, acquire
from facesift.worker.media.request import Progress, Request

# The decoder process imports this package too, and starts in half the time without these.
if TYPE_CHECKING:
    import numpy as np

    from facesift.worker.settings.inputs import InputSettings


@dataclass(frozen=True)
class Frame:
    time_s: float
    """Seconds from the first frame of its track."""
    track: int
    """0 for the main video track. Further tracks follow it, each from its own start."""
    image: np.ndarray
    """As a player shows it: upright, with square pixels. RGB, uint8, C-contiguous."""
    followers: tuple[np.ndarray, ...] = ()
    """The next two pictures, if they were asked for and come soon enough."""


class Decoding(Progress):
    """One pass over a file. The fields of `Progress` are final once the frames run out."""

    def __init__(self, path: Path, request: Request, settings: InputSettings) -> None:
        super().__init__()
        self._path = path
        self._request = request
        self._settings = settings
        self._decoder: Decoder | None = None

    def __enter__(self) -> Self:
        try:
            descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise file_error(error) from None
        try:
            check_file(descriptor, self._settings)
            self._decoder = acquire()
            self._decoder.send(vars(self._request), descriptor)
        finally:
            os.close(descriptor)
        return self

    def __exit__(self, *_: object) -> None:
        if self._decoder:
            self._decoder.kill()
            self._decoder = None

    def __iter__(self) -> Iterator[Frame]:
        waited_s = 0.0
        followers: list[np.ndarray] = []
        while decoder := self._decoder:
            began = time.monotonic()
            reply = decoder.read_header(self._settings.decode_stall_s)
            waited_s += time.monotonic() - began
            vars(self).update(reply["progress"])
            if "done" in reply:
                self._decoder = None
                decoder.release()
                if "error" in reply:
                    raise JobError(*reply["error"])
            elif waited_s > (limit_s := self._settings.max_decode_s):
                raise JobError(
                    "timeout", f"Decoding took over {limit_s:g} s (FACESIFT_MAX_DECODE_S)."
                )
            elif "sample" in reply:
                image = self._read_picture(decoder, *reply["picture"])
                yield Frame(image=image, followers=tuple(followers), **reply["sample"])
                followers.clear()
            elif "picture" in reply:
                followers.append(self._read_picture(decoder, *reply["picture"]))

    def _read_picture(self, decoder: Decoder, height: int, width: int, stride: int) -> np.ndarray:
        import numpy as np

        rows = np.empty((height, stride), np.uint8)
        decoder.read_into(rows.data.cast("B"), self._settings.decode_stall_s)
        return np.ascontiguousarray(rows[:, : width * 3]).reshape(height, width, 3)


def file_error(error: OSError) -> JobError:
    if isinstance(error, FileNotFoundError):
        return JobError("not_found", "The file does not exist.")
    return JobError("unreadable", f"The file cannot be read: {error.strerror}.")


def check_file(descriptor: int, settings: InputSettings) -> None:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        raise JobError("unreadable", "This is not a regular file.")
    check_size(status.st_size, settings)


def check_size(size: int, settings: InputSettings) -> None:
    if size > settings.max_bytes:
        raise JobError(
            "too_large", f"The file is over {settings.max_bytes:,} bytes (FACESIFT_MAX_BYTES)."
        )


def decode(
    path: Path,
    settings: InputSettings,
    *,
    fps: float = 3.0,
    start_s: float = 0.0,
    start_track: int = 0,
    clock_s: float = 0.0,
    followers: bool = False,
) -> Decoding:
    """Sample the first frame in each 1/`fps` of a second: `with decode(...) as frames`.

    `clock_s` is the stream time at which this file starts, so that segments share one grid.
    `start_track` and `start_s` give the samples of a full pass from there on; damage before
    that point may go unreported. Raises `JobError`.
    """
    import cv2

    request = Request(
        fps=fps,
        start_s=start_s,
        start_track=start_track,
        clock_s=clock_s,
        followers=followers,
        max_pixels=settings.max_pixels,
        max_duration_s=settings.max_duration_s,
        threads=settings.decode_threads or min(cv2.getNumberOfCPUs(), 4),
        nvdec=settings.nvdec,
    )
    return Decoding(path, request, settings)
