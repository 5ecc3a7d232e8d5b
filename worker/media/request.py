"""What a decoder process is asked for, and what it reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """The arguments of `decode`, and the settings that the decoder needs."""

    fps: float
    start_s: float
    start_track: int
    clock_s: float
    followers: bool
    max_pixels: int
    max_duration_s: float
    threads: int
    nvdec: bool


@dataclass
class Progress:
    """What is known of a file so far."""

    width: int = 0
    height: int = 0
    decoded_s: float = 0.0
    complete: bool = True
