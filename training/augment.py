"""CORE's augmentations of a face crop. Each draws all its chance from the generator it is given."""

import math
from collections.abc import Callable
from typing import Any, Literal

import cv2
import numpy as np
from numpy.random import Generator

from facesift.models.crop import Image

Augmentation = Literal["none", "re", "randcrop", "raaug", "rfm", "dfdc_selim"]


def _bytes(values: Any) -> Image:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


def _rectangle(
    size: int, area: tuple[float, float], aspect: tuple[float, float], rng: Generator
) -> tuple[slice, slice]:
    """A random rectangle that fits in a square, with a share of its `area`."""
    while True:
        pixels, ratio = size**2 * rng.uniform(*area), math.exp(rng.uniform(*np.log(aspect)))
        height, width = round(math.sqrt(pixels / ratio)), round(math.sqrt(pixels * ratio))
        if max(height, width) <= size:
            top, left = rng.integers(size - height + 1), rng.integers(size - width + 1)
            return slice(top, top + height), slice(left, left + width)


def erase(face: Image, rng: Generator) -> Image:
    """Blacks out 2% to 20% of the picture."""
    face = face.copy()
    face[_rectangle(len(face), (0.02, 0.2), (0.5, 2), rng)] = 0
    return face


def random_erase(face: Image, rng: Generator) -> Image:
    """RE."""
    return erase(face, rng) if rng.random() < 0.8 else face


def random_crop(face: Image, rng: Generator) -> Image:
    """RandCrop: at least 1/1.3 of the picture, scaled back up."""
    part = face[_rectangle(len(face), (1 / 1.3, 1), (0.9, 1.1), rng)]
    return np.asarray(cv2.resize(part, face.shape[:2]), np.uint8)


def unchanged(face: Image, rng: Generator) -> Image:
    return face


def raaug(face: Image, rng: Generator) -> Image:
    """RaAug: nothing, erasing or cropping, a third of the time each."""
    return (unchanged, erase, random_crop)[rng.integers(3)](face, rng)


def _brightness_contrast(face: Image, rng: Generator) -> Image:
    gain, shift = 1 + rng.uniform(-0.2, 0.2), 255 * rng.uniform(-0.2, 0.2)
    return cv2.LUT(face, _bytes(np.arange(256) * gain + shift))  # type: ignore[return-value]


def _fancy_pca(face: Image, rng: Generator) -> Image:
    """Shifts the colours along their principal axes (Krizhevsky et al., 2012)."""
    variances, axes = np.linalg.eigh(np.cov(face[::4, ::4].reshape(-1, 3).T / 255))
    shift = 255 * axes @ (rng.normal(0, 0.1, 3) * variances)
    return cv2.LUT(face, _bytes(np.arange(256)[:, None, None] + shift))  # type: ignore[return-value]


def _hue_saturation_value(face: Image, rng: Generator) -> Image:
    table = np.arange(256)[:, None, None] + rng.uniform(-1, 1, 3) * (20, 30, 20)
    table[..., 0] = table[..., 0].round() % 180
    shifted = cv2.LUT(cv2.cvtColor(face, cv2.COLOR_RGB2HSV), _bytes(table))
    return np.asarray(cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB), np.uint8)


def dfdc_selim(face: Image, rng: Generator) -> Image:
    """The augmentation of Selim Seferbekov's winning entry to the DFDC."""
    size = len(face)
    out: Any = face
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 101))]
        data = cv2.imencode(".jpg", cv2.cvtColor(out, cv2.COLOR_RGB2BGR), quality)[1]
        out = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    if rng.random() < 0.1:
        sigma = math.sqrt(rng.uniform(10, 50))
        out = _bytes(out + sigma * rng.standard_normal(out.shape, np.float32))
    if rng.random() < 0.05:
        out = cv2.GaussianBlur(out, (3, 3), 0)
    if rng.random() < 0.7:
        out = (_brightness_contrast, _fancy_pca, _hue_saturation_value)[rng.integers(3)](out, rng)
    if rng.random() < 0.2:
        out = cv2.cvtColor(cv2.cvtColor(out, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.5:
        centre = ((size - 1) / 2,) * 2
        matrix: Any = cv2.getRotationMatrix2D(centre, rng.uniform(-10, 10), rng.uniform(0.8, 1.2))
        matrix[:, 2] += size * rng.uniform(-0.1, 0.1, 2)
        out = cv2.warpAffine(out, matrix, (size, size))
    return np.asarray(out, np.uint8)


STEPS: dict[Augmentation, Callable[[Image, Generator], Image]] = {
    "none": unchanged,
    "re": random_erase,
    "randcrop": random_crop,
    "raaug": raaug,
    # RFM erases where the network looks, so it runs in the training step: see rfm.py.
    "rfm": unchanged,
    "dfdc_selim": dfdc_selim,
}


def view(clip: Image, augmentation: Augmentation, rng: Generator) -> Image:
    """One view of [frames, size, size, 3]. Every frame gets the same changes, so that the
    augmentation itself adds no inconsistency between them."""
    if augmentation != "none" and rng.random() < 0.5:
        clip = np.ascontiguousarray(clip[:, :, ::-1])
    seed = rng.integers(2**62)
    return np.stack([STEPS[augmentation](face, np.random.default_rng(seed)) for face in clip])
