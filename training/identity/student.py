"""Distils dlib's recogniser into one that suits video.

The teacher wants sharp, exactly aligned faces, and its vectors crowd together, most of all for
Black and East Asian faces. The student starts as the teacher with its output whitened over a
balanced set of faces. It then learns to give, for a small, compressed or badly aligned face,
the vector that the teacher gives for the clean one.
"""

import copy
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facesift.models.crop import Image, crop_face
from facesift.models.identity import DEFAULT
from facesift.models.identity_net import FaceResNet
from facesift.training.console import progress_bar
from facesift.training.prepared import Face
from facesift.training.trainer import compute_dtype

BATCH = 48
RELATIVE_RATE = 2e-3
"""Adam's peak step, over each tensor's spread: the folded layers differ a hundredfold in scale."""
TRAINED_BLOCKS = 7
"""Picture quality is a matter for the early layers. The rest keep the teacher's knowledge."""
TEMPERATURE = 0.07
CENTRING_FACES = 1000


def train_student(
    teacher: FaceResNet, faces: Sequence[Face], steps: int, rng: np.random.Generator
) -> FaceResNet:
    """The student after `steps` batches of `faces`, each of which should be a different person."""
    student = copy.deepcopy(teacher).to(memory_format=torch.channels_last)
    vectors = _mirrored_vectors(student, faces)
    mean, matrix = vectors.mean(0), whitening(vectors)
    targets = F.normalize((vectors - mean) @ matrix)
    student.head.load_state_dict(
        {"weight": matrix @ student.head.weight, "bias": (student.head.bias - mean) @ matrix}
    )

    student.stem.requires_grad_(True)
    student.blocks[:TRAINED_BLOCKS].requires_grad_(True)
    groups = [{"params": p, "lr": RELATIVE_RATE * p.std().item()} for p in student.parameters()]
    optimiser = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1 - step / steps)
    )
    for _ in _progress(range(steps), "Distilling"):
        chosen = rng.integers(len(faces), size=BATCH)
        outputs = F.normalize(_run(student, [degrade(faces[i], rng) for i in chosen]))
        optimiser.zero_grad()
        _loss(outputs, targets, torch.from_numpy(chosen)).backward()
        optimiser.step()
        schedule.step()
    centre(student, faces[:CENTRING_FACES])
    return student


@torch.no_grad()
def centre(network: FaceResNet, faces: Sequence[Face]) -> None:
    """Moves the mean vector back to zero. Training shifts it, which makes strangers look alike."""
    network.head.bias.sub_(_mirrored_vectors(network, faces).mean(0))


def whitening(vectors: Tensor) -> Tensor:
    """A symmetric matrix that evens out the variance of `vectors`.

    Each variance is raised by their mean first, so that weak directions, which hold mostly noise,
    are not blown up.
    """
    variances, axes = torch.linalg.eigh(vectors.T.cov())
    return axes / ((variances + variances.mean()) * len(variances)).sqrt() @ axes.T


def degrade(face: Face, rng: np.random.Generator) -> Image:
    """The face's crop as video might give it: smaller, blurred, dim, compressed and misaligned."""
    picture, width = face.read(), face.box[2] - face.box[0]
    landmarks = face.landmarks + rng.normal(0, rng.uniform(0, 0.035) * width, (5, 2))
    scale = min(1, np.exp(rng.uniform(np.log(24), np.log(160))) / width)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.25:
        small = cv2.blur(small, rng.integers(1, 3 + int(scale * width / 20), 2).tolist())
    if rng.random() < 0.5:
        gain = rng.uniform(0.4, 1.15) * rng.uniform(0.87, 1.13, 3)
        curves = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.7, 1.4) * gain
        small = cv2.LUT(small, (curves.clip(0, 1) * 255).astype(np.uint8))
    if rng.random() < 0.7:
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 95))])
        small = np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR))
    crop = crop_face(np.asarray(small), face.box, (landmarks + 0.5) * scale - 0.5, DEFAULT.crop)
    return crop[:, ::-1] if rng.random() < 0.5 else crop


def _loss(outputs: Tensor, targets: Tensor, chosen: Tensor) -> Tensor:
    """Each output should point at its own target, and away from those of look-alikes."""
    distance = 1 - (outputs * targets[chosen]).sum(1).mean()
    return distance + 0.1 * F.cross_entropy(outputs @ targets.T / TEMPERATURE, chosen)


@torch.no_grad()
def _mirrored_vectors(network: nn.Module, faces: Sequence[Face]) -> Tensor:
    """For each face, the mean of its vector and its mirror image's."""
    vectors = []
    for start in _progress(range(0, len(faces), BATCH), "Embedding"):
        crops = [face.crop(DEFAULT.crop) for face in faces[start : start + BATCH]]
        vectors.append((_run(network, crops) + _run(network, [c[:, ::-1] for c in crops])) / 2)
    return torch.cat(vectors)


def _progress(numbers: range, description: str) -> Iterator[int]:
    with progress_bar() as bar:
        yield from bar.track(numbers, task_id=bar.add_task(description, note=""))


def _run(network: nn.Module, crops: list[Image]) -> Tensor:
    dtype = compute_dtype("auto", torch.device("cpu"))
    with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
        return network(torch.from_numpy(np.stack(crops))).float()
