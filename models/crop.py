"""Cuts a face from a picture by a bundle's geometry. Training and serving both call this."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facesift.schemas.manifest import Crop

Image = NDArray[np.uint8]
Floats = NDArray[np.floating]


def similarity(source: Floats, target: Floats) -> Floats:
    """The 2x3 rotation, scale and shift that best takes `source` points to `target` points."""
    a, b = source @ (1, 1j), target @ (1, 1j)
    centred = a - a.mean()
    factor = np.vdot(centred, b) / np.vdot(centred, centred).real
    shift = b.mean() - factor * a.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def crop_matrix(crop: Crop, box: Floats, landmarks: Floats, shape: tuple[int, ...]) -> Floats:
    """The 2x3 map from a picture of `shape` (height, width) to the crop."""
    if crop.template is not None:
        return similarity(landmarks, np.array(crop.template) * crop.size)
    centre, half = (box[:2] + box[2:]) / 2, max(box[2:] - box[:2]) * crop.scale / 2
    # CORE's rule at a border: clip the square, then trim its top or left until it is square again.
    low, high = np.maximum(centre - half, 0), np.minimum(centre + half, (shape[1], shape[0]))
    side = max(min(high - low), 1)
    return np.column_stack([np.eye(2), side - high]) * crop.size / side


def warp(picture: Image, matrix: Floats, size: int, border: int = cv2.BORDER_REPLICATE) -> Image:
    """Applies a 2x3 similarity without aliasing. `border` fills what lies beyond the picture."""
    # warpAffine reads only four neighbours, so a large face is warped large and then averaged down.
    factor = max(1, round(1 / np.hypot(*matrix[0, :2]) + 0.2))
    # Halving first is several times quicker than warping larger still, and about as sharp.
    while factor > 2 and min(picture.shape[:2]) > 1:
        picture, matrix = _halved(picture, matrix, size)
        factor //= 2
    enlarged = matrix * factor
    enlarged[:, 2] += (factor - 1) / 2
    face = cv2.warpAffine(picture, enlarged, (size * factor,) * 2, borderMode=border)
    return np.asarray(cv2.resize(face, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def _halved(picture: Image, matrix: Floats, size: int) -> tuple[Image, Floats]:
    """The part of the picture that `matrix` reads, at half its size, and the map from that."""
    corners = np.array([(x, y, 1) for x in (-1, size) for y in (-1, size)])
    reach, shape = corners @ cv2.invertAffineTransform(matrix).T, np.array(picture.shape[1::-1])
    # An even origin averages the same pixels however the face moves, and whatever region is kept.
    low = reach.min(axis=0).clip(0, shape - 2).astype(int) // 2 * 2
    width, height = ((reach.max(axis=0) + 3).clip(low + 2, shape).astype(int) - low) // 2
    region = picture[low[1] : low[1] + 2 * height, low[0] : low[0] + 2 * width]
    half = cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA)
    shift = matrix[:, :2] @ (low + 0.5) + matrix[:, 2]
    return np.asarray(half, np.uint8), np.column_stack([2 * matrix[:, :2], shift])


def crop_face(picture: Image, box: Floats, landmarks: Floats, crop: Crop) -> Image:
    """The square crop of the face at `box` (left, top, right, bottom) with five `landmarks`."""
    return warp(picture, crop_matrix(crop, box, landmarks, picture.shape), crop.size)


def to_jpeg(picture: Image) -> bytes:
    """Nearly lossless, since the detectors notice compression."""
    options = [
        *(cv2.IMWRITE_JPEG_QUALITY, 98),
        *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
    ]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()
