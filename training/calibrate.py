"""Fits a bundle's scores and thresholds to labelled videos."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from facesift.schemas.manifest import Calibration, Manifest, Thresholds
from facesift.schemas.verdict import Verdict

# Verdicts give six decimals.
RESOLUTION = 1e-6


def threshold_at(real_scores: NDArray[np.floating], rate: float) -> float:
    """The lowest score that a new real video reaches with a chance of at most `rate`.

    A new video is as likely to take any rank among the known ones, so this holds whatever the
    scores' distribution.
    """
    allowed = math.floor(rate * (len(real_scores) + 1) + 1e-9)
    if allowed == 0:
        raise ValueError(
            f"a false-alarm rate of {rate:.2%} needs at least {math.ceil(1 / rate) - 1} real "
            f"videos with a face, and there are {len(real_scores)}: add some, or name a higher rate"
        )
    return float(np.sort(real_scores)[-allowed]) + 2 * RESOLUTION


def calibrate(
    verdicts: Sequence[Verdict],
    labels: Sequence[bool],
    manifest: Manifest,
    fake_rate: float,
    review_rate: float,
) -> Calibration:
    """`verdicts` came from `manifest`'s bundle; a label is true for a forged video.

    The rates are the shares of real videos that may be `fake`, and `review` or worse. Real and
    forged count equally in the fit, so a score does not depend on how many of each were given.
    """
    if not 0 < fake_rate <= review_rate < 1:
        raise ValueError("the rates must lie between 0 and 1, with review's no lower than fake's")
    scored = [(v.score, y) for v, y in zip(verdicts, labels, strict=True) if v.score is not None]
    forged = np.array([label for _, label in scored], bool)
    if forged.all() or not forged.any():
        raise ValueError("calibration needs both real and forged videos with a face")
    logits = logit(np.clip([score for score, _ in scored], RESOLUTION, 1 - RESOLUTION))
    fit = LogisticRegression(class_weight="balanced").fit(logits[:, None], forged)
    gain, shift = fit.coef_.item(), fit.intercept_.item()
    if gain <= 0:
        raise ValueError("the model scores these real videos above the forged: check the labels")
    real = expit(gain * logits[~forged] + shift)
    old = manifest.calibration
    return old.model_copy(
        update={
            "slope": gain * old.slope,
            "bias": gain * old.bias + shift,
            "thresholds": Thresholds(
                fake=min(threshold_at(real, fake_rate), 1),
                review=min(threshold_at(real, review_rate), 1),
            ),
            "fitted_on": f"{len(real)} real and {forged.sum()} forged videos",
        }
    )
