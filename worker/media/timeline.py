"""Repairs timestamps, which can be missing, constant, or jump where two recordings were joined."""

import av
from av.format import Flags

_MAX_REORDER = 32
"""More packets in a row than this, all earlier than one before them, are not just B-frames."""

_MAX_GAP_S = 10
"""In a transport stream, a longer step forward is a new clock and not a frame that is held."""


class Timeline:
    """Rewrites each packet's `pts`, so that its frame comes out of the decoder with a sound time.

    It goes by packets alone, so times are the same whichever of them are decoded.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self.tick_s = float(stream.time_base or 1 / 25)
        self.end = 0
        """The tick at which the last frame so far ends."""
        self.guessed = False
        """Some times follow the order of decoding, which may not be the order of display."""
        self._first: int | None = None
        self._latest = self._offset = self._behind = 0
        self._previous: int | None = None
        self._jumps = Flags.ts_discont in Flags(stream.container.format.flags)
        rate = stream.guessed_rate
        self._step = max(round(1 / float(rate if rate and rate <= 240 else 25) / self.tick_s), 1)

    @property
    def length_s(self) -> float:
        return (self.end - (self._first or 0)) * self.tick_s

    def stamp(self, packet: av.Packet) -> None:
        if packet.is_discard:  # Hidden by an edit list: decoded for reference, never shown.
            return
        raw = packet.dts if packet.pts is None else packet.pts
        duration = max(packet.duration or 0, 0) or self._step
        self.guessed |= packet.pts is None
        if raw is None or raw == self._previous:
            pts, duration = self.end, max(duration, self._step)
        else:
            if self._first is not None and self._is_jump(raw + self._offset, packet.is_keyframe):
                self._offset = self.end - raw
            pts = raw + self._offset
        self._previous = raw
        if self._first is None:
            self._first = self._latest = pts
        if pts >= self._latest:
            self._latest, self.end, self._behind = pts, pts + duration, 0
        else:
            self._first, self._behind = min(pts, self._first), self._behind + 1
        packet.pts = pts

    def _is_jump(self, pts: int, keyframe: bool) -> bool:
        if pts < self._latest:
            return keyframe or self._behind >= _MAX_REORDER
        return self._jumps and (pts - self.end) * self.tick_s > _MAX_GAP_S
