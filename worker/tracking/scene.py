"""What the tracker remembers between frames. Biometric data, all of it serialisable."""

import math

import numpy as np
from pydantic import BaseModel

from facesift.worker.faces import Face, Picture
from facesift.worker.identity import Gallery
from facesift.worker.tracking import looks


class Track(BaseModel):
    """One person's face within one shot."""

    id: int
    person: int
    box: list[float] = []
    landmarks: list[list[float]] = []
    look: bytes = b""
    """The face as a tiny picture, when its identity was last checked."""
    started_s: float
    checked_s: float
    seen_s: float
    visible: bool = True
    flawed: int = 0
    """For how many samples in a row it could not be judged."""

    @property
    def face(self) -> Face:
        return Face(np.array(self.box, np.float32), np.array(self.landmarks, np.float32), 1.0)

    def move(self, face: Face, time_s: float) -> None:
        self.box, self.landmarks = face.box.tolist(), face.landmarks.tolist()
        self.seen_s, self.visible = time_s, True


class Scene(BaseModel):
    tracks: list[Track] = []
    track_count: int = 0
    gallery: Gallery = Gallery()
    embedder: str = ""
    """Whose embeddings the gallery holds."""
    size: tuple[int, int] = (0, 0)
    thumbnail: bytes = b""
    """Of the last frame. Empty after a break, which makes the next frame a cut."""
    search_due_s: float = 0.0

    def show(self, picture: Picture) -> float:
        """Moves on to the next frame, and says how much it changed. A cut ends every track."""
        thumbnail, size = looks.thumbnail(picture), (picture.width, picture.height)
        comparable = self.thumbnail and size == self.size
        change = looks.change(self.thumbnail, thumbnail) if comparable else math.inf
        if change > looks.CUT_CHANGE:
            self.interrupt()
        self.thumbnail, self.size = thumbnail, size
        return change

    def interrupt(self) -> None:
        """Ends every track. People are still recognised afterwards."""
        self.tracks, self.thumbnail = [], b""
