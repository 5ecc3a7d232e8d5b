"""Scored videos to a report: every metric, for the whole, each set and each forgery method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from facesift.schemas.verdict import Decision
from facesift.training.evaluation import metrics
from facesift.training.evaluation.metrics import Figure, Groups, Values
from facesift.training.prepared import FAKE, REAL

MODEL = "model"
"""The key of the model's own score, beside those of the detectors that it fuses."""


@dataclass(frozen=True)
class Scored:
    """One video. Prepared data gives `frames`; a verdict gives a `decision`."""

    label: int
    group: str
    set: str
    method: str
    scores: dict[str, float]
    """Empty if no face was scored."""
    frames: Values | None = None
    baseline: Values | None = None
    """Another model's scores for the same frames."""
    decision: Decision | None = None


class Slice(BaseModel):
    set: str | None
    method: str | None
    """Null for all of them. A method's fakes are measured against the reals of their set."""
    real: int
    fake: int
    unscored: int
    """Videos without a score. They count in the decisions' shares, and in no other figure."""
    figures: dict[str, Figure | None]


class Report(BaseModel):
    format_version: Literal[1] = 1
    model: str
    slices: list[Slice]


def slices(videos: Sequence[Scored]) -> Iterator[tuple[str | None, str | None, list[Scored]]]:
    """Each set and method, with its videos. A set without reals borrows all the others'."""
    sets = sorted({video.set for video in videos})
    if len(sets) > 1:
        yield None, None, list(videos)
    for name in sets:
        own = [video for video in videos if video.set == name]
        reals = [v for v in own if v.label == REAL] or [v for v in videos if v.label == REAL]
        fakes = [video for video in own if video.label == FAKE]
        yield name, None, reals + fakes
        if len(methods := sorted({video.method for video in fakes})) > 1:
            for method in methods:
                yield name, method or "unnamed", reals + [v for v in fakes if v.method == method]


def _score_figures(videos: Sequence[Scored]) -> dict[str, Figure | None]:
    labels, groups = [v.label for v in videos], Groups.of([v.group for v in videos])
    figures: dict[str, Figure | None] = {}
    for detector in videos[0].scores:
        found = metrics.detection([np.array([v.scores[detector]]) for v in videos], labels, groups)
        if detector == MODEL:
            figures |= {f"video_{name}": figure for name, figure in found.items()}
        else:
            figures[f"{detector}_video_auc"] = found["auc"]
    if frames := [v.frames for v in videos if v.frames is not None]:
        found = metrics.detection(frames, labels, groups)
        figures |= {f"frame_{name}": figure for name, figure in found.items()}
        for gap in metrics.PUP_GAPS:
            figures[f"pup_{gap}"] = metrics.unstable_share(frames, gap, groups)
    if baseline := [v.baseline for v in videos if v.baseline is not None]:
        figures["cr"] = metrics.correction_rate(frames, baseline, labels, groups)
    return figures


def _decision_figures(videos: Sequence[Scored]) -> dict[str, Figure | None]:
    groups, figures = Groups.of([video.group for video in videos]), {}
    for name, label in (("real", REAL), ("fake", FAKE)):
        among = np.array([video.label == label for video in videos])
        for decision in (Decision.FAKE, Decision.REVIEW):
            decided = np.array([video.decision == decision for video in videos])
            figures[f"{name}_called_{decision}"] = groups.ratio(among & decided, among)
    return figures


def measure(model: str, videos: Sequence[Scored]) -> Report:
    report = Report(model=model, slices=[])
    for name, method, own in slices(videos):
        scored = [video for video in own if video.scores]
        figures = _score_figures(scored) if scored else {}
        if own[0].decision is not None:
            figures |= _decision_figures(own)
        fakes = sum(video.label == FAKE for video in own)
        counts = {"real": len(own) - fakes, "fake": fakes, "unscored": len(own) - len(scored)}
        report.slices.append(Slice(set=name, method=method, figures=figures, **counts))
    return report
