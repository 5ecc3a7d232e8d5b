import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, roc_auc_score, roc_curve

from facesift.training.evaluation import metrics
from facesift.training.evaluation.metrics import Groups


def alone(count):
    return Groups.of([str(index) for index in range(count)])


def scikit_tdr(labels, scores, fdr):
    false, true, _ = roc_curve(labels, scores, drop_intermediate=False)
    return true[false <= fdr].max()


TIED_SCORES = st.lists(st.integers(0, 10).map(lambda n: n / 10), min_size=1, max_size=5)


@settings(max_examples=30)
@given(st.lists(TIED_SCORES, min_size=2, max_size=12))
def test_detection_agrees_with_scikit_learn_despite_ties(videos):
    labels = [index % 2 for index in range(len(videos))]
    figures = metrics.detection(list(map(np.array, videos)), labels, alone(len(videos)))
    truth, scores = np.repeat(labels, list(map(len, videos))), np.concatenate(videos)
    assert figures["auc"].value == pytest.approx(roc_auc_score(truth, scores))
    assert figures["accuracy"].value == pytest.approx(accuracy_score(truth, scores >= 0.5))
    assert figures["tdr_0.01"].value == pytest.approx(scikit_tdr(truth, scores, 0.01))


def test_tdr_is_marked_where_there_are_too_few_reals():
    rng = np.random.default_rng(0)
    videos = [rng.normal(0, 1, 3000), rng.normal(3, 1, 2000)]
    figures = metrics.detection(videos, [0, 1], alone(2))
    for fdr, marked in zip(metrics.FDRS, (False, False, True), strict=True):
        expected = scikit_tdr(np.repeat([0, 1], [3000, 2000]), np.concatenate(videos), fdr)
        assert figures[f"tdr_{fdr:g}"].value == pytest.approx(expected)
        assert figures[f"tdr_{fdr:g}"].too_few_reals == marked


def test_one_class_has_no_auc_and_one_group_no_interval():
    figures = metrics.detection([np.array([0.2]), np.array([0.7])], [0, 0], Groups.of(["a", "a"]))
    assert figures["auc"] is None
    assert figures["tdr_0.01"] is None
    assert (figures["accuracy"].value, figures["accuracy"].low) == (0.5, None)


def test_intervals_resample_groups_so_copies_do_not_narrow_them():
    rng = np.random.default_rng(1)
    labels, names = [0, 1] * 40, [str(index // 2) for index in range(80)]
    scores = [rng.normal(label, 1, 1) for label in labels]
    groups = Groups.of(names)
    once = metrics.detection(scores, labels, groups)["auc"]
    copied = metrics.detection(scores * 5, labels * 5, Groups.of(names * 5))["auc"]
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))

    flat = np.concatenate(scores)
    aucs = [roc_auc_score(labels, flat, sample_weight=d[groups.index]) for d in groups.draws[:400]]
    assert (once.low, once.high) == pytest.approx(np.percentile(aucs, (2.5, 97.5)), abs=0.015)


def test_pup_worked_example():
    # Gaps of 0.8, 0.6, 0.4 and 0.1; a still picture has none to measure.
    frames = [[0.1, 0.5, 0.9], [0.3, 0.9], [0.5, 0.1], [0.9, 1.0], [0.4]]
    frames = list(map(np.array, frames))
    shares = [metrics.unstable_share(frames, gap, alone(5)).value for gap in (0.7, 0.5, 0.3)]
    assert shares == [1 / 4, 2 / 4, 3 / 4]


def test_cr_worked_example():
    # In the fake video, frames 0 and 1 each disagree with 2 and 3: four pairs, of which the two
    # without frame 3 are now right. The real one has two pairs: they now agree, but wrongly.
    baseline = [np.array([0.9, 0.8, 0.2, 0.1]), np.array([0.6, 0.1, 0.1]), np.array([0.1, 0.1])]
    model = [np.array([0.9, 0.9, 0.9, 0.3]), np.array([0.9, 0.9, 0.9]), np.array([0.1, 0.1])]
    assert metrics.correction_rate(model, baseline, [1, 0, 0], alone(3)).value == 2 / 6
    assert metrics.correction_rate(model[2:], baseline[2:], [0], alone(1)) is None
