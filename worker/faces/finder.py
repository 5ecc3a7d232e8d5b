"""MTCNN's cascade in whole-array steps, and its last stage alone as a follower of known faces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from facesift.models import mtcnn
from facesift.models.crop import Floats, Image
from facesift.models.runtime import Runtime
from facesift.worker.faces.picture import Picture, Points
from facesift.worker.faces.pyramid import pyramid

P_THRESHOLD, R_THRESHOLD, O_THRESHOLD = 0.6, 0.7, 0.7
"""MTCNN's own. Lower finds more profiles, and sends more candidates to the next stage."""
SURE = 0.95
"""From here a new face is believed. Lower makes people of hands, ears and wallpaper."""
MAX_PROPOSALS, MAX_CANDIDATES = 1024, 256
"""Bound the time and memory that a crowd, or a texture that looks like one, can take."""
SETTLED = 0.05
"""A face that moved by less than this share of its size needs no further look."""
CHEAP_PIXELS = 60_000
"""A scale with fewer pixels is searched even if its faces are too small, to report them."""
MIRRORED = [1, 0, 2, 4, 3]


@dataclass(frozen=True)
class Face:
    box: NDArray[np.float32]
    """Left, top, right, bottom. It may reach beyond the picture."""
    landmarks: NDArray[np.float32]
    """[5, 2]: the eyes, the nose and the corners of the mouth."""
    confidence: float

    @property
    def size(self) -> float:
        return float(max(self.box[2:] - self.box[:2]))


def overlaps(a: Floats, b: Floats) -> Floats:
    """[len(a), len(b)]: each pair of boxes' intersection, over the smaller box's area."""
    a, b = np.reshape(a, (-1, 1, 4)), np.reshape(b, (1, -1, 4))
    shared = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (a, b)]
    return shared.clip(0).prod(-1) / np.minimum(*areas).clip(1)


class Finder:
    def __init__(self, runtime: Runtime, min_face_px: int) -> None:
        self._p_net, self._r_net, self._o_net = (
            runtime.load(graph) for graph in (mtcnn.P_NET, mtcnn.R_NET, mtcnn.O_NET)
        )
        # A scale finds faces from a sixth smaller than its window.
        self._first_step = int(2 * math.log2(1.21 * min_face_px / mtcnn.WINDOW))

    def find(self, image: Image) -> list[Face]:
        """The faces in one RGB picture, surest first."""
        return [face for face in self.search(Picture(image)) if face.confidence >= SURE]

    def search(self, picture: Picture, known: Sequence[Face] = ()) -> list[Face]:
        """Every likely face but the `known` ones, surest first."""
        centres, sides = self._propose(picture)
        if known and len(centres):
            boxes = _boxes(centres, sides * (1 + 1j))
            inside = overlaps(boxes, np.array([face.box for face in known])) > 0.7
            fresh = ~(inside & (sides[:, None] < [2 * face.size for face in known])).any(axis=1)
            centres, sides = centres[fresh], sides[fresh]
        if not len(centres):
            return []
        outputs = self._r_net(picture.windows(centres, sides, 24))
        centres, sides = _best(centres, sides, outputs, R_THRESHOLD, 0.6, MAX_CANDIDATES)
        if not len(centres):
            return []
        outputs = self._o_net(picture.windows(centres, sides, 48))
        rough = _distinct(_faces(outputs, centres, sides), known)
        return _distinct(self.follow(picture, rough), known)

    def follow(self, picture: Picture, faces: Sequence[Face]) -> list[Face]:
        """Where each face has moved to. One that is gone comes back with a low confidence.

        O-Net looks at the face upright and mirrored, again and again until its window stays put.
        The landmarks then depend on the picture, and hardly on where the look began.
        """
        faces, moving = list(faces), np.arange(len(faces))
        for _ in range(3):
            if not len(moving):
                break
            centres, sides = _windows([faces[i] for i in moving])
            outputs = self._both_ways(picture, centres, sides)
            found = _faces(outputs, centres, sides)
            for i, face in zip(moving, found, strict=True):
                faces[i] = face
            new_centres, new_sides = _windows(found)
            shift = np.maximum(abs(new_centres - centres), abs(new_sides - sides) / 2)
            moving = moving[(shift > SETTLED * np.abs(sides)) & (outputs[:, 0] > 0.1)]
        return [self._second_opinion(picture, face) for face in faces]

    def _both_ways(self, picture: Picture, centres: Points, sides: Points) -> Floats:
        windows = picture.windows(centres, sides, 48)
        outputs = self._o_net(np.concatenate([windows, windows[:, :, ::-1]]))
        return (outputs[: len(windows)] + _unmirrored(outputs[len(windows) :])) / 2

    def _second_opinion(self, picture: Picture, face: Face) -> Face:
        """One window can flatter a pair of hands, or slight a plain face; three seldom agree."""
        if not 0.5 < face.confidence < 0.99:
            return face
        centre, side = _windows([face])
        others = self._both_ways(picture, centre.repeat(2), side * (0.87, 0.96))[:, 0]
        chances = np.clip([face.confidence, *others], 1e-4, 1 - 1e-4)
        odds = np.prod(chances / (1 - chances)) ** (1 / len(chances))
        return Face(face.box, face.landmarks, float(odds / (1 + odds)))

    def _propose(self, picture: Picture) -> tuple[Points, Points]:
        cheap_step = math.ceil(math.log2(picture.height * picture.width / CHEAP_PIXELS))
        layout = pyramid(picture.height, picture.width, min(self._first_step, max(2, cheap_step)))
        if layout is None:
            return np.empty(0, complex), np.empty(0, complex)
        outputs = self._p_net(layout.tiles(picture))
        cells = tile, y, x = np.nonzero((outputs[:, 0] >= P_THRESHOLD) & (layout.sides > 0))
        rows = outputs[tile, :, y, x]
        return _best(
            layout.centres[cells], layout.sides[cells], rows, P_THRESHOLD, 0.51, MAX_PROPOSALS
        )


def _boxes(centres: Points, extents: Points) -> NDArray[np.float32]:
    corners = np.stack([centres - extents / 2, centres + extents / 2], axis=1)
    return corners.astype(np.complex64).view(np.float32)


def _regress(centres: Points, sides: Points, outputs: Floats) -> tuple[Points, Points]:
    """The centres and extents (width + i height) of the boxes that a network saw in its windows."""
    low, high = outputs[:, 1] + 1j * outputs[:, 2], outputs[:, 3] + 1j * outputs[:, 4]
    return centres + sides * (low + high) / 2, np.abs(sides) * (1 + 1j + high - low)


def _best(
    centres: Points, sides: Points, outputs: Floats, threshold: float, overlap: float, limit: int
) -> tuple[Points, Points]:
    """The next stage's windows: the likeliest of each overlapping group, moved onto its face."""
    corners = centres - sides * (0.5 + 0.5j)
    squares = np.column_stack([corners.real, corners.imag, sides.real, sides.real]).astype(float)
    kept = cv2.dnn.NMSBoxes(squares.tolist(), outputs[:, 0].tolist(), threshold, overlap)
    chosen = np.array(kept[:limit], int)
    centres, extents = _regress(centres[chosen], sides[chosen], outputs[chosen])
    return centres, np.maximum(extents.real, extents.imag)


def _faces(outputs: Floats, centres: Points, sides: Points) -> list[Face]:
    boxes = _boxes(*_regress(centres, sides, outputs))
    offsets = outputs[:, 5:10] - 0.5 + 1j * (outputs[:, 10:] - 0.5)
    points = (centres[:, None] + sides[:, None] * offsets).astype(np.complex64)
    landmarks = points.view(np.float32).reshape(-1, 5, 2)
    return list(map(Face, boxes, landmarks, outputs[:, 0].tolist()))


def _windows(faces: Sequence[Face]) -> tuple[Points, Points]:
    """A square around each face, tilted as the line from its eyes to its mouth is."""
    corners = np.array([face.box for face in faces]).view(np.complex64)
    points = np.array([face.landmarks for face in faces]).view(np.complex64)[..., 0]
    extents = corners[:, 1] - corners[:, 0]
    down = points[:, 3] + points[:, 4] - points[:, 0] - points[:, 1]
    tilts = np.exp(1j * np.angle(down / 1j))
    # O-Net is surest in a slightly tight window; in a loose one, a close-up's box grows unchecked.
    return corners.mean(axis=1), 0.9 * np.maximum(extents.real, extents.imag) * tilts


def _unmirrored(outputs: Floats) -> Floats:
    edges = outputs[:, [3, 2, 1, 4]] * (-1, 1, -1, 1)
    xs, ys = outputs[:, 5:10], outputs[:, 10:]
    return np.column_stack([outputs[:, 0], edges, 1 - xs[:, MIRRORED], ys[:, MIRRORED]])


def _distinct(faces: Sequence[Face], known: Sequence[Face]) -> list[Face]:
    """The likely faces, surest first, without those that repeat a surer or a known one."""
    likely = [face for face in faces if face.confidence >= O_THRESHOLD]
    ranked = [*known, *sorted(likely, key=lambda face: -face.confidence)]
    boxes = np.array([face.box for face in ranked])
    repeats = np.triu(overlaps(boxes, boxes) > 0.6, 1).sum(axis=0)
    return [ranked[i] for i in range(len(known), len(ranked)) if not repeats[i]]
