"""Prepared data: the faces of a dataset, found once and stored for any recipe to crop.

prepared.json   the format's version, and the source, and the root of its videos' names
index.jsonl     one `Entry` a line: a video or picture, its labels, its split and its faces
faces/          for each entry, the JPEG pictures of its faces, end to end in one file
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from facesift.models.crop import Floats, Image, crop_face, to_jpeg
from facesift.schemas.manifest import Crop
from facesift.training.errors import TrainingError

FORMAT_VERSION = 1
HEADER = "prepared.json"
INDEX = "index.jsonl"
REAL, FAKE = 0, 1

REGION = 2.4
"""Side of the stored region over the face box's: room for any crop, shifted and rotated."""
LARGEST = 1024
"""Regions with a longer side are scaled down to it; all others keep their pixels."""

Split = Literal["train", "val", "test"]
SPLITS: dict[str, Split] = {"train": "train", "val": "val", "validation": "val", "test": "test"}
"""The splits, by the names that datasets give them."""


class StoredFace(BaseModel):
    """Where a face's picture lies in its entry's file, and where the face lies in the picture."""

    time_s: float
    offset: int
    length: int
    points: list[float]
    """The box's two corners and the five landmarks, as x, y pairs."""


class Entry(BaseModel):
    """One video or picture of the source."""

    video: str
    label: int
    set: str
    method: str
    group: str
    split: Split
    file: str
    tracks: list[list[StoredFace]]


@dataclass(frozen=True, slots=True)
class Face:
    """One sighting of a face, with the region of the frame around it."""

    file: Path
    offset: int
    length: int
    time_s: float
    points: NDArray[np.float32]

    @property
    def box(self) -> NDArray[np.float32]:
        """Left, top, right and bottom, in the picture that `read` gives."""
        return self.points[:4]

    @property
    def landmarks(self) -> NDArray[np.float32]:
        """Eyes, nose and mouth corners, in the picture that `read` gives."""
        return self.points[4:].reshape(5, 2)

    def read(self) -> Image:
        """The region around the face, in RGB."""
        try:
            data = np.fromfile(self.file, np.uint8, self.length, offset=self.offset)
        except OSError as error:
            raise TrainingError(f"{error}; run `facesift-train prepare` again") from error
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if len(data) == self.length else None
        if picture is None:
            raise TrainingError(f"{self.file} is damaged; delete it and run `prepare` again")
        return np.asarray(picture, np.uint8)

    def crop(self, crop: Crop) -> Image:
        """The face as serving would cut it."""
        return crop_face(self.read(), self.box, self.landmarks, crop)


@dataclass(frozen=True, slots=True)
class Track:
    """One person's faces in one shot, in order of time."""

    faces: list[Face]
    label: int
    video: str
    group: str
    set: str
    method: str
    split: Split

    def window(self, start: int, frames: int) -> list[Face]:
        """`frames` consecutive faces. A track that ends sooner repeats its last face."""
        return [self.faces[min(start + i, len(self.faces) - 1)] for i in range(frames)]

    def clip(self, rng: np.random.Generator, frames: int) -> list[Face]:
        """`frames` consecutive faces from a random place."""
        return self.window(int(rng.integers(max(len(self.faces) - frames, 0) + 1)), frames)


def encode_region(frame: Image, box: Floats, landmarks: Floats) -> tuple[bytes, list[float]]:
    """The JPEG of the region around a face, and the face's points within it."""
    centre, half = (box[:2] + box[2:]) / 2, max(box[2:] - box[:2]) * REGION / 2
    # Starting on the codecs' block grid keeps our JPEG from laying a second grid over theirs.
    low = np.maximum(centre - half, 0).astype(int) // 8 * 8
    high = np.ceil(centre + half).astype(int)
    region: Any = frame[low[1] : high[1], low[0] : high[0]]
    points = np.vstack([box.reshape(2, 2), landmarks]) - low
    if (scale := LARGEST / max(region.shape)) < 1:
        region = cv2.resize(region, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        points = (points + 0.5) * scale - 0.5
    return to_jpeg(region), points.astype(float).round(2).ravel().tolist()


def read_header(folder: Path) -> dict[str, Any]:
    """What `prepare` recorded about the folder. Refuses a version that it does not know."""
    if not (folder / HEADER).is_file():
        raise TrainingError(f"{folder} is not prepared data; run `facesift-train prepare` first")
    header: dict[str, Any] = json.loads((folder / HEADER).read_bytes())
    if header.get("format_version") != FORMAT_VERSION:
        raise TrainingError(
            f"{folder} has format version {header.get('format_version')}, and this facesift reads "
            f"version {FORMAT_VERSION}; prepare the data again in a new folder"
        )
    return header


def load(folder: Path, split: Split | None = None) -> list[Track]:
    """The tracks of one split, or of all."""
    read_header(folder)
    if not (folder / INDEX).is_file():
        raise TrainingError(f"{folder} is unfinished; run the same `prepare` command to resume it")
    tracks = []
    with (folder / INDEX).open("rb") as lines:
        for entry in map(Entry.model_validate_json, lines):
            if split not in (None, entry.split):
                continue
            file = folder / entry.file
            labels = entry.model_dump(exclude={"file", "tracks"})
            for stored in entry.tracks:
                faces = [
                    Face(file, f.offset, f.length, f.time_s, np.array(f.points, np.float32))
                    for f in stored
                ]
                tracks.append(Track(faces, **labels))
    return tracks
