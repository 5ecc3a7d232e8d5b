"""Where a forgery is pasted: the shapes that swap and lip-sync tools use, from five landmarks."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from facesift.models.crop import Floats
from facesift.training.synthesis.canvas import EYE_GAP, SIDE, Pixels, blur, log_uniform, turn

Region = Callable[[Generator, Floats], Pixels]


def _feathered(rng: Generator, outline: Floats, softness: tuple[float, float]) -> Pixels:
    mask = np.zeros((SIDE, SIDE), np.float32)
    cv2.fillPoly(mask, [outline.round().astype(np.int32)], (1.0,))
    return blur(mask, log_uniform(rng, *softness)).clip(0, 1)


def _box(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _oval(rng: Generator, centre: Floats, width: float, height: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = rng.uniform(0.92, 1.08, (14, 1)) * (width, height) * EYE_GAP
    return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def face(rng: Generator, landmarks: Floats) -> Pixels:
    """From the inner features alone up to the whole face, or the box around it."""
    left_eye, right_eye, _, left_lip, right_lip = landmarks
    # A turned head shows much cheek on one side and almost none on the other.
    turned = float(np.clip(turn(landmarks), -0.35, 0.35))
    reach = rng.uniform(0.28, 0.65)
    left, right = (max(0.1, reach + side * turned) * EYE_GAP for side in (1, -1))
    brow, chin = rng.uniform(0.2, 0.8) * EYE_GAP, rng.uniform(0.3, 0.8) * EYE_GAP
    if rng.random() < 0.2:
        more = rng.uniform(0, 0.25) * EYE_GAP
        top, bottom = left_eye[1] - brow - more, left_lip[1] + chin
        box = _box(left_eye[0] - left - more, top, right_eye[0] + right + more, bottom)
        return _feathered(rng, box, (0.7, 5))
    outline = np.array(
        [
            left_eye + np.array([-left, 0]),
            left_eye + np.array([-left * 0.6, -brow * 0.85]),
            (left_eye + right_eye) / 2 + (0, -brow),
            right_eye + np.array([right * 0.6, -brow * 0.85]),
            right_eye + np.array([right, 0]),
            right_lip + np.array([right * 0.8, 0]),
            right_lip + np.array([0, chin * 0.8]),
            (left_lip + right_lip) / 2 + (0, chin),
            left_lip + np.array([0, chin * 0.8]),
            left_lip + np.array([-left * 0.8, 0]),
        ]
    )
    return _feathered(rng, outline + rng.normal(0, 3, outline.shape), (1.5, 10))


def mouth(rng: Generator, landmarks: Floats) -> Pixels:
    """The lips, the jaw, or the lower half of the face's box."""
    centre, kind = landmarks[3:].mean(axis=0), rng.random()
    if kind < 0.3:
        half, top = rng.uniform(0.85, 1.25) * EYE_GAP, landmarks[2, 1] + rng.uniform(-16, 8)
        box = _box(
            centre[0] - half, top, centre[0] + half, centre[1] + rng.uniform(0.5, 0.95) * EYE_GAP
        )
        return _feathered(rng, box, (0.6, 4))
    if kind < 0.7:
        jaw = _oval(rng, centre + np.array([0, 4]), rng.uniform(0.65, 1), rng.uniform(0.5, 0.75))
        return _feathered(rng, jaw, (2, 9))
    lips = _oval(rng, centre + np.array([0, 3]), rng.uniform(0.5, 0.65), rng.uniform(0.27, 0.45))
    return _feathered(rng, lips, (2, 6))


def features(rng: Generator, landmarks: Floats) -> Pixels:
    """Two or three of the eyes, the nose and the mouth, without the skin around them."""
    parts = (
        (landmarks[0] - (0, 5), 0.38, 0.3),
        (landmarks[1] - (0, 5), 0.38, 0.3),
        (landmarks[2] - (0, 5), 0.33, 0.35),
        (landmarks[3:].mean(axis=0), 0.52, 0.3),
    )
    chosen = rng.choice(len(parts), rng.integers(2, 4), replace=False)
    return np.max([_feathered(rng, _oval(rng, *parts[i]), (3, 6)) for i in chosen], axis=0)


def obstacle(rng: Generator) -> Pixels:
    """A hand, a microphone or hair, more often before the mouth than the eyes."""
    centre = rng.uniform((0.2, 0.5), (0.8, 1)) * SIDE
    return _feathered(rng, _oval(rng, centre, *rng.uniform(0.15, 0.6, 2)), (0.5, 3))


def head(rng: Generator, landmarks: Floats) -> Pixels:
    """All of the head: what stays sharp before a blurred background."""
    centre = landmarks[[0, 1, 3, 4]].mean(axis=0) - (0, 16)
    return _feathered(rng, _oval(rng, centre, rng.uniform(1.15, 1.4), 2), (1.5, 5))
