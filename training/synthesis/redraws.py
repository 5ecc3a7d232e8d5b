"""Faces as a generative network draws them, which no filter imitates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng

from facesift.models.crop import Floats, Image
from facesift.training.errors import TrainingError
from facesift.training.synthesis.canvas import SIDE, Face, Pixels, mirrored, relit, resize, to_bytes
from facesift.training.synthesis.cast import Cast
from facesift.training.synthesis.donors import fitted
from facesift.training.trainer import compute_dtype

HUB_NAME = "stabilityai/sd-vae-ft-mse"
BOX = np.s_[28:188, 24:184]
"""The part of the canvas that is drawn anew."""
SIDES = (80, 96, 112, 128, 144)
"""The box's side inside the network. Much larger, and it would come back all but unchanged."""
MORPHED = 0.4
"""The share of faces that go in as part of the way to someone else."""
SEED = 77


class Autoencoder:
    """Stable Diffusion's, on the CPU, since loader processes cannot share a GPU."""

    def __init__(self, folder: Path | None) -> None:
        from diffusers import AutoencoderKL

        loader: Any = AutoencoderKL
        dtype = compute_dtype("auto", torch.device("cpu"))
        try:
            network = loader.from_pretrained(
                folder or HUB_NAME, use_safetensors=True, low_cpu_mem_usage=False
            )
        except OSError as error:
            raise TrainingError(
                f"cannot get the autoencoder {folder or HUB_NAME} ({error}); "
                "set autoencoder to a folder that holds it, or to false"
            ) from error
        self._network: Any = torch.nn.Module.to(network, dtype)
        self._network.to(memory_format=torch.channels_last)

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> Pixels:
        network = self._network
        planes = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(network.dtype) / 127.5 - 1
        return ((network(planes).sample[0].float().permute(1, 2, 0) + 1) * 127.5).numpy()


@dataclass(frozen=True)
class Redraw:
    real: Image
    redrawn: Image
    landmarks: Floats


class Redraws:
    """Each costs as much as learning from several samples, so `count` are made and kept."""

    def __init__(self, cast: Cast, autoencoder: Autoencoder, count: int) -> None:
        self.cast, self.autoencoder, self.count = cast, autoencoder, count
        self._made: dict[int, Redraw] = {}

    def draw(self, rng: Generator) -> tuple[Face, Pixels]:
        """A face as it was filmed, and the same canvas with the face drawn anew."""
        if (index := int(rng.integers(self.count))) not in self._made:
            self._made[index] = self._make(default_rng([SEED, index]))
        made = self._made[index]
        real, redrawn, landmarks = made.real, made.redrawn, made.landmarks
        if rng.random() < 0.5:
            real, redrawn, landmarks = real[:, ::-1], redrawn[:, ::-1], mirrored(landmarks, SIDE)
        return Face(real.astype(np.float32), landmarks), redrawn.astype(np.float32)

    def _make(self, rng: Generator) -> Redraw:
        chosen, mirror, face = self.cast.draw(rng)
        source = redrawn = face.pixels.astype(np.float32)
        if rng.random() < MORPHED:
            donor = self.cast.face(int(rng.choice(self.cast.donors(rng, chosen))), mirror)
            other = relit(fitted(rng, donor, face), source, rng.uniform(3, 8))
            source = source + (other - source) * float(rng.uniform(0.3, 0.8))
        box = source[BOX].clip(0, 255)
        drawn = self.autoencoder(resize(box, int(rng.choice(SIDES))))
        redrawn[BOX] = resize(drawn, len(box), cv2.INTER_LANCZOS4)
        return Redraw(to_bytes(face.pixels), to_bytes(redrawn), face.landmarks)
