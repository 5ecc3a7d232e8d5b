"""Scores every face of prepared data, which the papers' frame-level metrics need."""

from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np
from scipy.special import expit
from torch import Tensor

from facesift.models.bundle import Bundle
from facesift.training.console import progress_bar
from facesift.training.distributed import best_device
from facesift.training.evaluation.metrics import Values
from facesift.training.evaluation.report import MODEL, Scored
from facesift.training.prepared import Track
from facesift.training.scoring import fused, score_tracks

TRACKS_AT_ONCE = 64


def _frame_scores(bundle: Bundle, videos: Sequence[list[Track]]) -> list[dict[str, Values]]:
    """For each video, its faces' scores by the model, and by each detector if it has two."""
    network, calibration = bundle.network().to(best_device()), bundle.manifest.calibration
    tracks, logits = [track for video in videos for track in video], []
    workers = min(cv2.getNumberOfCPUs() - 1, 8) if network.mean.is_cuda else 0
    with progress_bar() as bar:
        task = bar.add_task("evaluate", total=len(tracks), note="")
        for start in range(0, len(tracks), TRACKS_AT_ONCE):
            logits += score_tracks(network, tracks[start : start + TRACKS_AT_ONCE], workers=workers)
            bar.update(task, completed=len(logits))
    remaining, scores = iter(logits), []
    for video in videos:
        own = np.concatenate([next(remaining) for _ in video])
        columns = {MODEL: fused(own, calibration)}
        if own.shape[1] > 1:
            columns |= dict(zip(network.architecture.detectors, own.T, strict=True))
        scores.append(
            {
                name: expit(calibration.slope * column.astype(float) + calibration.bias)
                for name, column in columns.items()
            }
        )
    return scores


def score_prepared(bundle: Bundle, tracks: list[Track], baseline: Bundle | None) -> list[Scored]:
    """As in the papers, a video's score is the mean of its frames'."""
    videos = [list(own) for _, own in groupby(tracks, key=lambda track: track.faces[0].file)]
    before = _frame_scores(baseline, videos) if baseline else None
    return [
        Scored(
            *(first.label, first.group, first.set, first.method),
            scores={name: float(column.mean()) for name, column in frames.items()},
            frames=frames[MODEL],
            baseline=before[index][MODEL] if before else None,
        )
        for index, ((first, *_), frames) in enumerate(
            zip(videos, _frame_scores(bundle, videos), strict=True)
        )
    ]


def representations(bundle: Bundle, tracks: list[Track]) -> Values:
    """What the classifier sees of each track's first face: CORE's, else CD-Net's."""
    network = bundle.network().to(best_device())

    def represent(faces: Tensor) -> Tensor:
        if network.core is not None:
            return network.core.represent(network.shared(faces))
        assert network.cdnet is not None
        return network.cdnet.represent(network.normalise(faces), network.shared(faces))

    return np.array([each[0] for each in score_tracks(network, tracks, limit=1, run=represent)])
