"""The papers' metrics, each with a 95% interval from resampling whole groups of videos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

Values = NDArray[np.float64]

RESAMPLES = 1000
FDRS = (0.01, 0.001, 0.0001)
PUP_GAPS = (0.7, 0.5, 0.3)
THRESHOLD = 0.5
"""For accuracy and CR, as in the papers."""


class Figure(BaseModel):
    value: float
    low: float | None
    high: float | None
    """No interval is given where there is only one group."""
    too_few_reals: bool = False
    """The data cannot show a false-detection rate this low; this is the TDR at none at all."""


@dataclass(frozen=True)
class Groups:
    """Each video's group, and how often each resample draws each group."""

    index: NDArray[np.intp]
    draws: Values
    """[1 + RESAMPLES, groups]. The first row is the data as it is."""

    @classmethod
    def of(cls, names: Sequence[str]) -> "Groups":
        distinct, index = np.unique(names, return_inverse=True)
        count = len(distinct)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        return cls(index, np.vstack([np.ones(count), draws]))

    def figure(self, values: Values, too_few_reals: bool = False) -> Figure | None:
        """From a metric of each resample, which is NaN where a resample cannot give it."""
        if np.isnan(values[0]):
            return None
        low, high = np.nanpercentile(values, (2.5, 97.5))
        if self.draws.shape[1] == 1:
            low = high = None
        return Figure(value=values[0], low=low, high=high, too_few_reals=too_few_reals)

    def ratio(self, counts: ArrayLike, totals: ArrayLike = 1) -> Figure | None:
        """The sum of the videos' `counts` over the sum of their `totals`."""
        above, below = (
            self.draws @ np.bincount(self.index, np.broadcast_to(each, self.index.shape))
            for each in (np.asarray(counts, float), np.asarray(totals, float))
        )
        with np.errstate(invalid="ignore"):
            return self.figure(above / below)


def detection(
    scores: Sequence[Values], labels: Sequence[int], groups: Groups
) -> dict[str, Figure | None]:
    """AUC, accuracy and TDR at each of `FDRS`, for one or more scores of each video."""
    sizes = [len(each) for each in scores]
    distinct, rank = np.unique(-np.concatenate(scores), return_inverse=True)
    fake, group = np.repeat(labels, sizes).astype(float), np.repeat(groups.index, sizes)
    # Each group's count of reals, and of fakes, at each score from the highest down.
    shape = (groups.draws.shape[1], len(distinct) + 1)
    counts = [csr_array((side, (group, rank + 1)), shape) for side in (1 - fake, fake)]
    rows = []
    for draws in np.array_split(groups.draws, min(len(distinct) // 4000 + 1, RESAMPLES)):
        false, true = ((draws @ side).cumsum(axis=1) for side in counts)
        with np.errstate(invalid="ignore"):
            false, true = false / false[:, -1:], true / true[:, -1:]
        auc = np.trapezoid(true, false)
        rates = [np.where(false <= fdr, true, 0).max(axis=1) + 0 * auc for fdr in FDRS]
        rows.append(np.column_stack([auc, *rates]))
    auc, *rates = np.vstack(rows).T

    right = [np.sum((s >= THRESHOLD) == label) for s, label in zip(scores, labels, strict=True)]
    figures = {"auc": groups.figure(auc), "accuracy": groups.ratio(right, sizes)}
    reals = np.sum(1 - fake)
    for fdr, rate in zip(FDRS, rates, strict=True):
        figures[f"tdr_{fdr:g}"] = groups.figure(rate, too_few_reals=bool(reals * fdr < 1))
    return figures


def unstable_share(frames: Sequence[Values], gap: float, groups: Groups) -> Figure | None:
    """PUP: of the videos with several frames, those whose scores lie more than `gap` apart."""
    return groups.ratio([np.ptp(each) > gap for each in frames], [len(each) > 1 for each in frames])


def correction_rate(
    frames: Sequence[Values], baseline: Sequence[Values], labels: Sequence[int], groups: Groups
) -> Figure | None:
    """CR: of the pairs of a video's frames that the baseline decides differently, those that are
    now both decided rightly."""
    corrected, unstable = [], []
    for now, before, label in zip(frames, baseline, labels, strict=True):
        right, said_fake = (now >= THRESHOLD) == label, before >= THRESHOLD
        corrected.append(right[said_fake].sum() * right[~said_fake].sum())
        unstable.append(said_fake.sum() * (~said_fake).sum())
    return groups.ratio(corrected, unstable)
