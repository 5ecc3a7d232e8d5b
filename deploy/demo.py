"""`make demo`: films a portrait, forges a copy, and scans both."""

import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np

from deploy.samples import LANDMARKS, film, picture
from facesift.training.synthesis import masks
from facesift.training.synthesis.canvas import align, alignment, mix, to_bytes
from facesift.training.synthesis.forge import Forger, Trace

FOLDER = Path("build/demo")
SIZE, FPS, SECONDS = (640, 480), 25, 4

_SEED = 7
"""Gives a blatant forgery: a faint one does not survive every encoding."""


def forged(who: str) -> np.ndarray:
    """The portrait, with its face forged as the training data is."""
    faces = {name: align(picture(name)[0], marks) for name, marks in LANDMARKS.items()}
    face = faces.pop(who)
    forger = Forger(np.random.default_rng(_SEED), face, lambda: faces.popitem()[1])
    pixels, region = Trace(Forger.shifted, masks.face, weight=1).forge(forger)

    image = picture(who)[0].astype(np.float32)
    back = cv2.invertAffineTransform(alignment(LANDMARKS[who]))
    fake, mask = (
        cv2.warpAffine(part.astype(np.float32), back, image.shape[1::-1])
        for part in (pixels, region > 0.01)
    )
    return to_bytes(mix(image, fake, mask))


def save(path: Path, frames: list[np.ndarray]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": "20", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())


def main() -> int:
    FOLDER.mkdir(parents=True, exist_ok=True)
    real, box = picture("astronaut")
    samples = {FOLDER / "real.mp4": real, FOLDER / "forged.mp4": forged("astronaut")}
    for path, image in samples.items():
        save(path, film(image, box, SECONDS * FPS, SIZE, FPS, face=0.25))
    arguments = ["scan", *map(str, samples), "--report", str(FOLDER / "report.html")]
    print("$ facesift", *arguments, flush=True)
    return subprocess.run([Path(sys.executable).with_name("facesift"), *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main())
