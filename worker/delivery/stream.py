"""Which segments of a stream have been examined, and what the next one is. Pure."""

from enum import Enum, auto
from typing import NamedTuple, Self

from pydantic import BaseModel

from facesift.schemas.verdict import Reason

MAX_GAPS = 64
# A segment older than this many is no longer known for a duplicate, and is examined again.
MAX_DIGESTS = 512


class Arrival(Enum):
    NEXT = auto()  # The expected segment, or one beyond it.
    LATE = auto()  # New content for a place that the stream has passed.
    DUPLICATE = auto()
    RESTART = auto()  # Another stream under the same video id.


class Gap(NamedTuple):
    """Segments `first` to `last` are unexamined. They would start at about `clock_s`."""

    first: int
    last: int
    clock_s: float


class Stream(BaseModel):
    expected: int = 0
    gaps: list[Gap] = []
    digests: dict[int, bytes] = {}
    decoded_s: float = 0.0
    # The latest segment's length, which stands in for that of a missing one.
    step_s: float = 2.0
    # The init segment of a fragmented MP4, and 1 if it came alone as segment 0.
    init: bytes = b""
    first_media: int = 0
    # The stream was first heard of in its middle: as far as a worker can tell, Redis lost it.
    headless: bool = False
    ended: bool = False
    abandoned: bool = False
    noted: set[Reason] = set()

    def arrival(self, sequence: int, digest: bytes) -> Arrival:
        if self.digests.get(sequence) == digest:
            return Arrival.DUPLICATE
        if sequence >= self.expected:
            return Arrival.NEXT
        awaited = self._gap(sequence) is not None
        if sequence <= self.first_media:
            return Arrival.LATE if awaited and not self.ended else Arrival.RESTART
        return Arrival.RESTART if self.ended and not awaited else Arrival.LATE

    def restarted(self, sequence: int) -> Self:
        """The stream that follows this one. An encoder's init segment is often the same again."""
        stream = type(self)()
        if sequence >= self.first_media > 0:
            stream.init, stream.first_media, stream.expected = self.init, 1, 1
        return stream

    def admit(self, sequence: int, clock_s: float) -> float:
        """Makes a place for a segment, missing until `examined`, and gives its start time."""
        if sequence >= self.expected:
            self._open(Gap(self.expected, sequence, clock_s))
            self.expected = sequence + 1
        else:
            reused = self._gap(sequence) is None
            self.noted.add(Reason.SEGMENT_DUPLICATE if reused else Reason.SEGMENT_LATE)
            if reused:
                start_s = max(0.0, clock_s - (self.expected - sequence) * self.step_s)
                self._open(Gap(sequence, sequence, start_s))
        gap = self._gap(sequence)
        assert gap
        return gap.clock_s + (sequence - gap.first) * self.step_s

    def examined(self, sequence: int, digest: bytes, end_s: float) -> None:
        gap = self._gap(sequence)
        assert gap
        self.gaps.remove(gap)
        for rest in (gap._replace(last=sequence - 1), Gap(sequence + 1, gap.last, end_s)):
            if rest.first <= rest.last:
                self._open(rest)
        self.digests[sequence] = digest
        if len(self.digests) > MAX_DIGESTS:
            del self.digests[next(iter(self.digests))]

    @property
    def reasons(self) -> set[Reason]:
        reasons = set(self.noted)
        if self.gaps:
            reasons |= {Reason.SEGMENT_MISSING, Reason.INCOMPLETE}
        if self.headless and self._gap(0):
            reasons.add(Reason.STATE_LOST)
        if self.abandoned:
            reasons.add(Reason.STREAM_ABANDONED)
        return reasons

    def _gap(self, sequence: int) -> Gap | None:
        return next((gap for gap in self.gaps if gap.first <= sequence <= gap.last), None)

    def _open(self, gap: Gap) -> None:
        self.gaps = sorted([*self.gaps, gap])
        if len(self.gaps) > MAX_GAPS:
            # Joining the two oldest can only overstate what is missing.
            self.gaps[:2] = [self.gaps[0]._replace(last=self.gaps[1].last)]
