"""Decodes as little of a track as gives the first frame in each slot of time, and the next two."""

import math
from collections.abc import Iterable, Iterator

import av

from facesift.worker.media.request import Request
from facesift.worker.media.timeline import Timeline

_ROUNDING_S = 0.002
"""Containers round timestamps, some to the millisecond."""

_MAX_HELD = 1000
"""Packets kept while looking for the last keyframe before the start."""

_SKIPPING_CODECS = {"h264", "hevc"}

FOLLOWERS = 2
_LEAST_STEP_S, _REACH_S = 1 / 45, 0.095
"""Followers lie at least a step apart and within reach of their sample. So they are the next
frames at 24 or 30 a second, and every second one at 60; under 22 a second there are none."""

Burst = list[av.VideoFrame]
"""A sample, alone or with all its followers."""
_Decoded = tuple[float, bool, av.VideoFrame]
"""A time, whether the frame is a sample, and the frame."""


def _size(frame: av.VideoFrame) -> tuple[int, int]:
    return frame.width, frame.height


class Sampler:
    """The samples are those of a full decode: a frame is skipped only if it cannot be one.

    Each packet's time is known before it is decoded. If it is out of reach of an earlier packet
    of its slot, the decoder may drop it, provided that no other frame refers to it.
    """

    def __init__(
        self, stream: av.VideoStream, timeline: Timeline, request: Request, start_s: float
    ) -> None:
        self.damaged = False
        self._codec = stream.codec_context
        self._timeline = timeline
        self._fps = request.fps
        self._clock_s = request.clock_s
        self._reach_s = _REACH_S if request.followers else 0.0
        self._start_s = start_s
        self._start_slot = self._slot_at(start_s)
        self._origin: int | None = None
        self._before_origin: list[int] = []
        self._awaited: dict[int, int] = {}
        """For each slot that has packets and no sample yet, its earliest timestamp."""
        self._last_slot = self._slot_at(0) - 1
        self._sample_s = -math.inf
        self._last_packet: av.Packet | None = None
        self._skipping = False

    @property
    def duration_s(self) -> float | None:
        """None until a frame has been decoded."""
        if self._origin is None:
            return None
        # Frames that refer to the previous segment cannot be decoded, but still take time.
        return (
            round(self._timeline.length_s, 6) if self._clock_s else self._time_s(self._timeline.end)
        )

    def bursts(self, packets: Iterable[av.Packet]) -> Iterator[tuple[float | None, Burst]]:
        """Yield the samples with their times, and the first frame, with None if it is not one."""
        burst: Burst = []
        start_s = due_s = 0.0
        for count, (time_s, opens, frame) in enumerate(self._frames(packets)):
            if burst and (opens or time_s > start_s + self._reach_s):
                yield start_s, burst[:1]
                burst = []
            if opens:
                burst, start_s, due_s = [frame], time_s, time_s + _LEAST_STEP_S
            elif not count:
                yield None, [frame]
            elif burst and time_s >= due_s and _size(frame) == _size(burst[0]):
                burst, due_s = [*burst, frame], time_s + _LEAST_STEP_S
            if len(burst) > (FOLLOWERS if self._reach_s else 0):
                yield start_s, burst
                burst = []
        if burst:
            yield start_s, burst[:1]

    def _frames(self, packets: Iterable[av.Packet]) -> Iterator[_Decoded]:
        for packet in self._from_start(self._marking_last(packets)):
            # A cut file may show its damage in the last packet alone.
            wanted = self._await(packet) or packet is self._last_packet
            if not wanted and self._codec.codec.intra_only:
                continue
            if self._skipping:
                self._codec.skip_frame = "DEFAULT" if wanted else "NONREF"
            yield from self._decode(packet)
        yield from self._decode(None)
        self._give_up_before(math.inf)

    def _decode(self, packet: av.Packet | None) -> Iterator[_Decoded]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            return
        for frame in frames:
            if frame.is_corrupt:
                self._note_damage()
            pts = self._timeline.end if frame.pts is None else frame.pts
            if self._origin is None:
                self._begin(pts, frame)
            # Interlaced frames can come as two packets, and neither may be dropped alone.
            if self._skipping and (frame.interlaced_frame or self._timeline.guessed):
                self._skipping, self._codec.skip_frame = False, "DEFAULT"
            time_s = self._time_s(pts)
            slot = self._slot_at(time_s)
            opens_slot, self._last_slot = slot > self._last_slot, max(slot, self._last_slot)
            self._awaited.pop(slot, None)
            self._give_up_before(slot)
            if is_sample := opens_slot and time_s >= self._start_s:
                self._sample_s = time_s
            yield time_s, is_sample, frame

    def _begin(self, pts: int, frame: av.VideoFrame) -> None:
        self._origin = pts
        self._skipping = self._codec.name in _SKIPPING_CODECS
        self._awaited = {self._slot(p): p for p in sorted(self._before_origin, reverse=True)}
        if self._clock_s:
            # The previous segment's last frame may have opened the slot that this one starts in.
            step_s = (frame.duration or 0) * self._timeline.tick_s or 1 / self._fps
            self._last_slot = self._slot_at(-min(step_s, 1 / self._fps))

    def _await(self, packet: av.Packet) -> bool:
        """Note that the packet's slot is due a sample, and say whether its burst may need this."""
        if packet.is_discard or packet.pts is None:
            return False
        if self._origin is None:
            self._before_origin.append(packet.pts)
            return True
        time_s = self._time_s(packet.pts)
        slot = self._slot_at(time_s)
        if slot <= self._last_slot or slot < self._start_slot:
            return self._sample_s < time_s <= self._sample_s + self._reach_s
        self._awaited[slot] = min(packet.pts, self._awaited.get(slot, packet.pts))
        return time_s <= self._time_s(self._awaited[slot]) + self._reach_s

    def _give_up_before(self, slot: float) -> None:
        """Decoders drop frames silently. One empty slot can be a hidden frame; two are a loss."""
        empty = [awaited for awaited in self._awaited if awaited < slot]
        for awaited in empty:
            del self._awaited[awaited]
        if len(empty) > 1 and not self._timeline.guessed:
            self._note_damage()

    def _note_damage(self) -> None:
        # Just after a jump, frames may refer to others that were never decoded.
        if not self._start_s or self._last_slot >= self._start_slot - 1:
            self.damaged = True

    def _marking_last(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        previous = None
        for packet in packets:
            if previous is not None:
                yield previous
            previous = packet
        if previous is not None:
            self._last_packet = previous
            yield previous

    def _from_start(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Drop whole groups of pictures before the start. Seeking would not be exact."""
        held: list[av.Packet] = []
        for packet in packets if self._start_s else ():
            if self._origin is None:
                yield packet
                continue
            shown = packet.pts is not None and not packet.is_discard
            arrived = shown and self._slot(packet.pts or 0) >= self._start_slot
            if shown and packet.is_keyframe and not arrived and held:
                held.clear()
                self._awaited.clear()
                self._codec.flush_buffers()
            held.append(packet)
            if arrived or len(held) > _MAX_HELD or packet.has_sidedata("new_extradata"):
                yield from held
                held.clear()
            if arrived:
                break
        yield from packets

    def _time_s(self, pts: int) -> float:
        return round((pts - (self._origin or 0)) * self._timeline.tick_s, 6)

    def _slot(self, pts: int) -> int:
        return self._slot_at(self._time_s(pts))

    def _slot_at(self, time_s: float) -> int:
        return math.floor((self._clock_s + time_s + _ROUNDING_S) * self._fps)
