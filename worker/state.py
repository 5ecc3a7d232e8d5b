"""All that a stream must remember, so that any worker can carry on with it."""

from typing import Self

import msgpack
from pydantic import BaseModel

from facesift.schemas.verdict import Media, Reason
from facesift.worker.policy import Record
from facesift.worker.report.exhibits import Exhibits
from facesift.worker.tracking.scene import Scene
from facesift.worker.triplets import Triplets

FORMAT_VERSION = 1


class StateError(ValueError):
    """Stored state that this release cannot read."""


class StreamState(BaseModel):
    scene: Scene = Scene()
    triplets: Triplets = Triplets()
    records: dict[int, Record] = {}
    """The evidence so far, by person."""
    exhibits: Exhibits = Exhibits()
    reasons: set[Reason] = set()
    media: Media | None = None
    model_hash: str | None = None
    clock_s: float = 0.0
    """The stream time at which the current file starts."""
    decoded_s: float = 0.0
    """The length of all earlier files: less than the clock if segments are missing."""
    position_s: float = 0.0
    """Where in the current file to resume; 0 between files."""
    video_track: int = 0
    """Which of the current file's video tracks that position is in."""

    def to_bytes(self) -> bytes:
        return msgpack.packb([FORMAT_VERSION, self.model_dump()], default=sorted)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            version, fields = msgpack.unpackb(data, strict_map_key=False)
            if version == FORMAT_VERSION:
                return cls.model_validate(fields)
        except (ValueError, TypeError):
            # The cause would quote the data, which holds faces.
            raise StateError("the stream's state is damaged") from None
        found = version if isinstance(version, int) else "unknown"
        raise StateError(f"the stream's state has format {found}, not {FORMAT_VERSION}")
