"""The faces behind a verdict's evidence, kept as they are scored: a stream cannot be rewound."""

import cv2
import numpy as np
from pydantic import BaseModel

from facesift.models.crop import Image, to_jpeg
from facesift.worker.policy.record import FUSED, Observation

MAX_EXHIBITS = 16
"""The most suspicious faces kept for one video, over all its people."""


class Exhibit(BaseModel):
    """One face as the detectors saw it."""

    person: int
    time_s: float
    logit: float
    jpeg: bytes

    def face(self) -> Image:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


class Exhibits(BaseModel):
    """Biometric data, collected only when a report or an evidence page is asked for."""

    faces: list[Exhibit] = []

    def update(self, person: int, evidence: list[Observation], time_s: float, face: Image) -> None:
        """Follows a person's `evidence` after their `face` at `time_s` has been scored."""
        logits = {each.time_s: each.logits[FUSED] for each in evidence}
        kept = [held for held in self.faces if held.person != person or held.time_s in logits]
        if time_s in logits:
            jpeg = to_jpeg(face)
            kept.append(Exhibit(person=person, time_s=time_s, logit=logits[time_s], jpeg=jpeg))
        self.faces = sorted(kept, key=lambda held: -held.logit)[:MAX_EXHIBITS]
