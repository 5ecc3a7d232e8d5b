"""Cheap judgements from tiny pictures: a cut, a face that changed, a face unfit to be scored."""

import cv2
import numpy as np

from facesift.schemas.verdict import Reason
from facesift.worker.faces import Face, Picture

CUT_CHANGE = 0.75
"""A cut changes the thumbnail by this share of its contrast. Lower takes pans for cuts."""
MIN_CONFIDENCE = 0.9
"""Below this MTCNN's landmarks wander, and the face is mostly hidden or smeared."""
MIN_EYE_SPAN = 0.25
"""Over the distance from eyes to mouth: about 1 from the front, and 0 in full profile."""
MIN_CONTRAST = 3.0
"""In grey levels. A face that is darker or more washed out holds only the codec's noise."""


def thumbnail(picture: Picture) -> bytes:
    # Sampling first, and averaging after, reads few of a large frame's pixels.
    samples = cv2.resize(picture.image, (96, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(samples, (12, 12), interpolation=cv2.INTER_AREA).tobytes()


def change(before: bytes, after: bytes) -> float:
    """How much a thumbnail changed, over its contrast; a change of exposure counts for little."""
    a, b = (np.frombuffer(data, np.uint8).astype(np.float32) for data in (before, after))
    a, b = a - a.mean(), b - b.mean()
    return float(np.abs(a - b).mean() / ((np.abs(a).mean() + np.abs(b).mean()) / 2 + 4))


def look(picture: Picture, face: Face) -> bytes:
    """The middle of the face, upright, in 16 by 16 pixels."""
    points = face.landmarks.view(np.complex64)[:, 0]
    down = (points[3] + points[4] - points[0] - points[1]) / 2
    return picture.windows(points.mean(keepdims=True), np.array([2.4 * down / 1j]), 16).tobytes()


def flaw(picture: Picture, face: Face, face_look: bytes, min_face_px: int) -> Reason | None:
    """Why a score for this face would mean nothing, if it would."""
    if face.size < min_face_px:
        return Reason.FACES_TOO_SMALL
    points = face.landmarks.view(np.complex64)[:, 0]
    eye_span = abs(points[1] - points[0])
    height = abs(points[3] + points[4] - points[0] - points[1]) / 2
    inside = (face.landmarks >= 0) & (face.landmarks <= (picture.width, picture.height))
    grey = np.frombuffer(face_look, np.uint8).reshape(-1, 3).mean(axis=1)
    poor = (
        face.confidence < MIN_CONFIDENCE
        or eye_span < MIN_EYE_SPAN * height
        or inside.all(axis=1).sum() < 4
        or grey.std() < MIN_CONTRAST
    )
    return Reason.FACES_TOO_POOR if poor else None
