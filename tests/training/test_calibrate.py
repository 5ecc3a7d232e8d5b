import numpy as np
import pytest
from scipy.special import expit

from facesift.models.bundle import Bundle
from facesift.schemas.manifest import Calibration
from facesift.schemas.verdict import Verdict
from facesift.training.calibrate import calibrate, threshold_at


def fitted(logits, labels, old, rates=(0.01, 0.1)):
    manifest = Bundle.open().manifest.model_copy(update={"calibration": old})
    scores = expit(old.slope * logits + old.bias)
    verdicts = [Verdict(verdict_id="", video_id="", decision="clear", score=s) for s in scores]
    return calibrate(verdicts, labels, manifest, *rates)


def test_new_real_videos_pass_the_threshold_at_the_named_rate():
    scores = np.random.default_rng(0).random((4000, 100))
    passed = np.mean([row[0] >= threshold_at(row[1:], 0.05) for row in scores])
    assert passed == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("old", [Calibration(), Calibration(slope=0.5, bias=1)])
def test_it_recovers_the_true_odds_whatever_it_starts_from(old):
    # Unit normals around 0 and 2 have log odds of 2x - 2, however few the forged are.
    labels = np.arange(5000) < 1000
    logits = np.random.default_rng(0).normal(2 * labels)
    new = fitted(logits, labels, old)
    assert (new.slope, new.bias) == pytest.approx((2, -2), abs=0.15)
    real = expit(new.slope * logits[~labels] + new.bias)
    assert np.sum(real >= new.thresholds.fake) == 39
    assert np.sum(real >= new.thresholds.review) == 399


@pytest.mark.parametrize(
    ("logits", "labels", "message"),
    [
        ([0, 1, 2], [False, False, True], "at least 99 real videos"),
        ([0, 1, 2], [False, False, False], "both real and forged"),
        ([2, 1, 0], [False, False, True], "check the labels"),
    ],
)
def test_data_that_cannot_calibrate_is_refused(logits, labels, message):
    with pytest.raises(ValueError, match=message):
        fitted(np.array(logits, float), labels, Calibration())
