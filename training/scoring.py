"""Runs a network over prepared tracks, in the clips that serving would form."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, Calibration
from facesift.training.prepared import Track

FACES_IN_A_BATCH = 48


def _one_thread(worker: int) -> None:
    """Keeps a loader process from starting a thread for every core."""
    cv2.setNumThreads(0)


def data_loader[Item](dataset: Dataset[Item], workers: int, **options: Any) -> DataLoader[Item]:
    """Its processes are forked, or each would import torch again and be sent the whole dataset."""
    return DataLoader(
        dataset,
        num_workers=workers,
        worker_init_fn=_one_thread,
        multiprocessing_context="fork" if workers else None,
        **options,
    )


class _Windows(Dataset[Tensor]):
    def __init__(self, tracks: list[Track], architecture: Architecture, limit: int | None) -> None:
        self.tracks, self.architecture = tracks, architecture
        self.places = []
        for index, track in enumerate(tracks):
            starts = range(0, len(track.faces), architecture.frames)
            spacing = -(-len(starts) // (limit or len(starts)))
            self.places += [(index, start) for start in starts[::spacing]]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, item: int) -> Tensor:
        index, start = self.places[item]
        faces = self.tracks[index].window(start, self.architecture.frames)
        return torch.from_numpy(np.stack([face.crop(self.architecture.crop) for face in faces]))


@torch.no_grad()
def score_tracks(
    network: Network,
    tracks: list[Track],
    *,
    workers: int = 0,
    limit: int | None = None,
    run: Callable[[Tensor], Tensor] | None = None,
) -> list[NDArray[np.float32]]:
    """For each track, `run`'s output for each face: by default the logits, [faces, detectors].

    With a `limit`, only so many clips of each track are scored, evenly spread.
    """
    architecture = network.architecture
    windows = _Windows(tracks, architecture, limit)
    size = max(FACES_IN_A_BATCH // architecture.frames, 1)
    loader = data_loader(windows, workers, batch_size=size)
    was_training = network.training
    network.eval()
    clips = (
        clip
        for faces in loader
        for clip in (run or network)(faces.to(network.mean.device)).float().cpu().numpy()
    )
    parts: list[list[NDArray[np.float32]]] = [[] for _ in tracks]
    for clip, (index, start) in zip(clips, windows.places, strict=True):
        # A last clip was filled up with repeats, which do not count.
        parts[index].append(clip[: len(tracks[index].faces) - start])
    network.train(was_training)
    return [np.concatenate(part) for part in parts]


def fused(logits: NDArray[np.float32], calibration: Calibration) -> NDArray[np.float32]:
    """One logit for each face of [faces, detectors]."""
    return logits @ np.array(calibration.shares(logits.shape[1]), np.float32)
