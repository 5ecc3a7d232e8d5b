"""The faces behind a verdict's evidence, kept as they are scored: a stream cannot be rewound."""

import cv2
import numpy as np
from pydantic import BaseModel

from facesift.models.crop import Image
from facesift.schemas.verdict import Evidence

MAX_EXHIBITS = 24
"""The most suspicious faces kept for one video, over all its people."""


class Exhibit(BaseModel):
    """One face as the detectors saw it."""

    person: int
    time_s: float
    score: float
    jpeg: bytes

    def face(self) -> Image:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


class Exhibits(BaseModel):
    """Biometric data, collected only when a report or an evidence page is asked for."""

    faces: list[Exhibit] = []

    def update(self, person: int, evidence: list[Evidence], time_s: float, face: Image) -> None:
        """Follows a person's `evidence` after their `face` at `time_s` has been scored."""
        scores = {sighting.time_s: sighting.score for sighting in evidence}
        kept = [held for held in self.faces if held.person != person or held.time_s in scores]
        if time_s in scores:
            jpeg = encode(face, quality=95)
            kept.append(Exhibit(person=person, time_s=time_s, score=scores[time_s], jpeg=jpeg))
        self.faces = sorted(kept, key=lambda held: -held.score)[:MAX_EXHIBITS]


def encode(picture: Image, quality: int) -> bytes:
    """An RGB picture as a JPEG file."""
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
