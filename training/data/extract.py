"""Finds one file's faces with the serving pipeline, and keeps those that its label is about."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from facesift.models.crop import Image
from facesift.training.data.item import Item
from facesift.training.prepared import FAKE, StoredFace, encode_region
from facesift.worker.errors import JobError
from facesift.worker.media import decode
from facesift.worker.pipeline import Pipeline

MASK_LEVEL = 10
"""A face is the forged one if the mask's mean over its box, out of 255, is above this."""
THUMBNAIL = 12


class Extraction(BaseModel):
    """What was found in one file. The pictures are in `file`."""

    file: str
    tracks: list[list[StoredFace]]
    scene: list[int]
    """A thumbnail of the first frame with a face, which a forgery shares with its source."""
    embeddings: list[list[float]]
    """One for each person kept, where the split needs them."""


@dataclass(frozen=True)
class _Found:
    track: int
    person: int
    time_s: float
    box: NDArray[np.float32]
    jpeg: bytes
    points: list[float]


def _thumbnail(image: Image) -> list[int]:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
    return list(small.tobytes())


def _area(face: _Found) -> float:
    return float((face.box[2:] - face.box[:2]).prod())


def _masked(faces: list[_Found], mask: Path, pipeline: Pipeline, fps: float) -> list[_Found]:
    """In each frame, the largest of the faces that the mask covers."""
    kept = []
    with decode(mask, pipeline.settings, fps=fps) as decoding:
        frames = iter(decoding)
        frame = next(frames, None)
        for time_s, together in groupby(faces, key=lambda face: face.time_s):
            # The mask is another encoding, whose samples may fall a frame or two earlier or later.
            while frame is not None and frame.time_s < time_s - 0.5 / fps:
                frame = next(frames, None)
            if frame is None:
                break
            for face in sorted(together, key=_area, reverse=True):
                left, top, right, bottom = face.box.clip(0).astype(int)
                under = frame.image[top:bottom, left:right]
                if under.size and under.mean() > MASK_LEVEL:
                    kept.append(face)
                    break
    return kept


def _most_prominent(faces: list[_Found]) -> list[_Found]:
    """The faces of the person who fills the most of the picture for the longest."""
    presence: Counter[int] = Counter()
    for face in faces:
        presence[face.person] += int(_area(face))
    ((person, _),) = presence.most_common(1)
    return [face for face in faces if face.person == person]


def extract(
    item: Item, pipeline: Pipeline, fps: float, frames: int, embed: bool, out: Path, file: str
) -> Extraction:
    """Writes the faces of up to `frames` frames to `out / file`. Raises JobError."""
    faces, embeddings = [], {}
    scene: list[int] = []
    usable = (s for s in pipeline.sightings(item.path, fps) if s.flaw is None)
    for _, together in islice(groupby(usable, key=lambda s: s.time_s), frames):
        for s in together:
            image = s.frame.image
            region = encode_region(image, s.box, s.landmarks)
            faces.append(_Found(s.track, s.person, s.time_s, s.box, *region))
            scene = scene or _thumbnail(image)
            if embed and s.person not in embeddings:
                embeddings[s.person] = pipeline.embedder.embed(image, s.box, s.landmarks)
    if not faces:
        raise JobError("no_face", "it has no face that is large and clear enough to judge")
    if item.mask:
        faces = _masked(faces, item.mask, pipeline, fps)
        if not faces:
            raise JobError("no_face", f"none of its faces lies under the mask {item.mask}")
    elif item.label == FAKE or faces[0].time_s == faces[-1].time_s:
        # All the faces of a real video are real, but a forged one may have bystanders.
        faces = _most_prominent(faces)

    tracks = defaultdict(list)
    (out / file).parent.mkdir(parents=True, exist_ok=True)
    with (out / file).open("wb") as pictures:
        for face in faces:
            offset, length = pictures.tell(), pictures.write(face.jpeg)
            stored = StoredFace(
                time_s=face.time_s, offset=offset, length=length, points=face.points
            )
            tracks[face.track].append(stored)
    kept = sorted({face.person for face in faces} & embeddings.keys())
    return Extraction(
        file=file,
        tracks=list(tracks.values()),
        scene=scene,
        embeddings=[embeddings[person].astype(float).round(3).tolist() for person in kept],
    )
