"""An aligned face on a fixed canvas, and the image operations that synthesis is made of."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from facesift.models.crop import Floats, Image, similarity, warp

Pixels = NDArray[Any]
"""Float32 RGB on the scale of bytes, or a float32 mask from 0 to 1."""

SIDE = 208
# Many tools redraw the face's whole box, and show only against the hair and neck around it.
TEMPLATE = ((0.363, 0.33), (0.637, 0.33), (0.5, 0.5), (0.381, 0.648), (0.619, 0.648))
EYE_GAP = (TEMPLATE[1][0] - TEMPLATE[0][0]) * SIDE
MIDDLE = np.s_[SIDE // 5 : -SIDE // 5, SIDE // 4 : -SIDE // 4]
"""From the brows to the chin."""
GRID = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), axis=2).astype(np.float32)


@dataclass(frozen=True)
class Face:
    pixels: Pixels
    landmarks: Floats


def alignment(landmarks: Floats) -> Floats:
    return similarity(landmarks, np.array(TEMPLATE) * SIDE)


def turn(landmarks: Floats) -> float:
    """How far the nose of an aligned face lies right of its middle, in gaps between the eyes."""
    return float(landmarks[2, 0] - landmarks[[0, 1, 3, 4], 0].mean()) / EYE_GAP


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def mirrored(landmarks: Floats, width: int) -> Floats:
    return (landmarks * (-1, 1) + (width - 1, 0))[[1, 0, 2, 4, 3]]


def align(picture: Image, landmarks: Floats, mirror: bool = False, reflect: bool = False) -> Face:
    """With `reflect`, a picture without enough margin is continued by its reflection."""
    if mirror:
        picture = np.asarray(cv2.flip(picture, 1), np.uint8)
        landmarks = mirrored(landmarks, picture.shape[1])
    matrix = alignment(landmarks)
    border = cv2.BORDER_REFLECT if reflect else cv2.BORDER_REPLICATE
    return Face(warp(picture, matrix, SIDE, border).astype(np.float32), moved(landmarks, matrix))


def to_bytes(pixels: Pixels) -> Image:
    return np.asarray(cv2.convertScaleAbs(np.maximum(pixels, 0)), np.uint8)


def resize(pixels: Pixels, side: int, enlarge: int = cv2.INTER_LINEAR) -> Pixels:
    method = cv2.INTER_AREA if side < len(pixels) else enlarge
    return cv2.resize(pixels, (side, side), interpolation=method)


def blur(pixels: Pixels, sigma: float) -> Pixels:
    if sigma < 4:
        return cv2.GaussianBlur(pixels, (0, 0), sigma)
    side = len(pixels)
    return resize(cv2.GaussianBlur(resize(pixels, side // 4), (0, 0), sigma / 4), side)


def log_uniform(rng: Generator, lowest: float, highest: float) -> float:
    return float(np.exp(rng.uniform(np.log(lowest), np.log(highest))))


def softened(rng: Generator, pixels: Pixels, lowest: int, highest: int) -> Pixels:
    """The canvas after being held at a side between `lowest` and `highest`."""
    side = int(log_uniform(rng, lowest, highest))
    return resize(resize(pixels, side), SIDE, int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))


def grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]


def relit(source: Pixels, target: Pixels, sigma: float) -> Pixels:
    """`source` with the colour and lighting that `target` has at scales above `sigma`."""
    return (source + 25) * ((blur(target, sigma) + 25) / (blur(source, sigma) + 25).clip(1)) - 25


def sharpen(pixels: Pixels, sigma: float, amount: float) -> Pixels:
    return cv2.addWeighted(pixels, 1 + amount, blur(pixels, sigma), -amount, 0)


def smooth_skin(pixels: Pixels, contrast: float, radius: int) -> Pixels:
    """A guided filter: flattens texture weaker than `contrast` and keeps the edges."""
    window = (2 * radius + 1,) * 2
    mean = cv2.blur(pixels, window)
    variance = np.maximum(cv2.blur(pixels * pixels, window) - mean * mean, 0)
    gain = variance / (variance + contrast**2)
    return cv2.blur(gain, window) * pixels + cv2.blur(mean - gain * mean, window)


def displace(pixels: Pixels, flow: Pixels) -> Pixels:
    """Reads each pixel from where `flow` points."""
    places: Any = (GRID + flow).astype(np.float32)
    return cv2.remap(pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def speech(rng: Generator, landmarks: Floats) -> Pixels:
    """A flow that opens or closes the jaw a little, and makes the lips wider or narrower."""
    offset = (GRID - landmarks[3:].mean(axis=0)) / (0.46 * EYE_GAP, 0.54 * EYE_GAP)
    near = np.exp(-(offset**2).sum(axis=2) / 2)
    across, down = offset[..., 0] * near, np.tanh(offset[..., 1] * 6 + 0.3) * near
    return np.dstack([across, down]) * rng.normal(0, (3.2, 2))


def spoken(rng: Generator, face: Face) -> Face:
    return Face(displace(face.pixels, speech(rng, face.landmarks)), face.landmarks)


def smooth_noise(rng: Generator, cells: int, channels: int) -> Pixels:
    """A random field of unit strength that varies over a `cells`-th of the canvas."""
    return resize(rng.standard_normal((cells, cells, channels), np.float32), SIDE, cv2.INTER_CUBIC)


def speckle(rng: Generator, cells: int, tint: float) -> Pixels:
    """Smooth noise in brightness, and `tint` times as much in each colour."""
    noise = smooth_noise(rng, cells, 4)
    return noise[..., :1] + noise[..., 1:] * tint


def mix(base: Pixels, over: Pixels, mask: Pixels) -> Pixels:
    return cv2.blendLinear(over, base, mask, 1 - mask)


def detail(pixels: Pixels) -> float:
    """How much fine structure the middle of a face has, in grey levels."""
    middle = pixels[MIDDLE][..., 1]
    return float((blur(middle, 0.7) - blur(middle, 1.6)).std())
