"""RFM: Representative Forgery Mining (Wang and Deng, 2021). Hides what the detector looks at."""

import numpy as np
import torch
from torch import Tensor

from facesift.models.network import Network

RECTANGLES = 3
LONGEST_SIDE = 120 / 224
"""As a share of the crop: the authors' 120 pixels in 224."""


def attention(network: Network, faces: Tensor) -> Tensor:
    """[clips, size, size]: how strongly each pixel moves the logit, in any channel or frame."""
    pixels = faces.float().requires_grad_()
    network.eval()
    (gradient,) = torch.autograd.grad(network(pixels).sum(), pixels)
    network.train()
    return gradient.abs().amax(dim=(1, 4))


def erase(faces: Tensor, attended: Tensor, seeds: Tensor) -> Tensor:
    """Fills rectangles with noise, each around the most attended pixel that is still uncovered."""
    faces, size = faces.clone(), faces.shape[2]
    for clip, scores, seed in zip(faces, attended.cpu().clone(), seeds.tolist(), strict=True):
        rng = np.random.default_rng(seed)
        for _ in range(RECTANGLES):
            peak = np.array(divmod(int(scores.argmax()), size))
            sides = rng.integers(1, max(round(size * LONGEST_SIDE), 1) + 1, 2)
            corner = peak - rng.integers(sides)
            rows, columns = map(slice, corner.clip(0), corner + sides)
            scores[rows, columns] = -1
            noise = rng.integers(0, 256, clip[0, rows, columns].shape, np.uint8)
            clip[:, rows, columns] = torch.from_numpy(noise).to(clip.device)
    return faces
