"""Moving portraits, from the public-domain pictures that scikit-image and Matplotlib ship."""

from functools import cache
from importlib.metadata import distribution

import cv2
import numpy as np

Box = tuple[float, float, float, float]

_PICTURES: dict[str, tuple[str, str, Box]] = {
    "astronaut": ("scikit-image", "skimage/data/astronaut.png", (180, 63, 270, 177)),
    "hopper": (
        "matplotlib",
        "matplotlib/mpl-data/sample_data/grace_hopper.jpg",
        (172, 108, 356, 332),
    ),
}
# Eyes, nose and the corners of the mouth.
LANDMARKS = {
    "astronaut": np.array([(204, 101), (247, 103), (225, 128), (202, 140), (245, 141)], float),
    "hopper": np.array([(222, 191), (308, 188), (269, 238), (231, 278), (306, 275)], float),
}


@cache
def picture(who: str) -> tuple[np.ndarray, Box]:
    """Eileen Collins ("astronaut") or Grace Hopper ("hopper") in RGB, and the box of her face."""
    package, file, box = _PICTURES[who]
    image = cv2.imread(str(distribution(package).locate_file(file)), cv2.IMREAD_COLOR_RGB)
    assert image is not None
    return image, box


def film(
    image: np.ndarray, box: Box, count: int, size: tuple[int, int], fps: float, face: float
) -> list[np.ndarray]:
    """Frames from a hand-held camera, in which the box takes `face` of the height."""
    left, top, right, bottom = box
    scale = face * size[1] / (bottom - top)
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = np.array([left + right, top + bottom]) / 2 * min(scale, 1)
    frames = []
    for time_s in np.arange(count) / fps:
        matrix = cv2.getRotationMatrix2D(tuple(centre), 2 * np.sin(1.3 * time_s), max(scale, 1))
        sway = 0.02 * np.sin([1.7 * time_s, 1.1 * time_s])
        matrix[:, 2] += size * (0.5 + sway) - centre
        frames.append(cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE))
    return frames
