"""`evaluate` and `calibrate`, through the command."""

import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from facesift.models.bundle import Bundle
from facesift.schemas.verdict import DetectorScores, ModelInfo, Person, Verdict
from facesift.training import prepared
from facesift.training.evaluation.frames import score_prepared
from tests.training.data import run


def report(*arguments):
    slices = json.loads(run("evaluate", *arguments, "--json").stdout)["slices"]
    return {(part["set"], part["method"]): part for part in slices}


def verdict_line(video_id, score, bundle):
    model = ModelInfo(name="tiny", version="1", hash=Bundle.open(bundle).hash, runtime="eager")
    if score is None:
        return Verdict(verdict_id="", video_id=video_id, decision="no_face").model_dump_json()
    scores = DetectorScores(core=score, cdnet=1 - score)
    person = Person(id=0, score=score, scores=scores, seen=[], forged=[], evidence=[])
    decision = "fake" if score >= 0.9 else "clear"
    facts = {"decision": decision, "score": score, "people": [person], "model": model}
    return Verdict(verdict_id="", video_id=video_id, **facts).model_dump_json()


def write_case(folder, bundle, header, rows):
    """Each row is its cells, then the video's score."""
    lines = [header, *(",".join(cells) for *cells, _ in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    verdicts = [verdict_line(row[0], row[-1], bundle) for row in rows]
    (folder / "scan.jsonl").write_text("\n".join(verdicts), "utf-16")
    return folder / "labels.csv", "--verdicts", folder / "scan.jsonl"


def test_each_face_is_scored_once_in_its_own_clip(toy, tiny):
    bundle, tracks = Bundle.open(tiny), prepared.load(toy, "test")
    faces = np.stack([face.crop(bundle.manifest.architecture.crop) for face in tracks[1].faces])
    with torch.no_grad():
        logits = bundle.network()(torch.tensor(faces[np.array([[0, 1, 2], [3, 3, 3]])]))
    expected = logits.mean(dim=2).flatten()[:4].sigmoid().numpy()
    video = score_prepared(bundle, tracks, None)[1]
    np.testing.assert_allclose(video.frames, expected, rtol=1e-5)
    assert video.scores["model"] == pytest.approx(expected.mean(), 1e-5)


def test_prepared_data_gives_tables_json_and_plots(toy, tiny, tmp_path):
    result = run("evaluate", toy, "--model", tiny, "--baseline", tiny, "--out", tmp_path)
    for words in ("Frames", "PUP 0.7", "CD-Net", "1.000*", "Too few reals"):
        assert words in result.stdout
    (part,) = json.loads((tmp_path / "report.json").read_text())["slices"]
    assert (part["set"], part["real"], part["fake"]) == ("toy", 2, 2)
    assert part["figures"]["frame_auc"]["value"] == part["figures"]["video_auc"]["value"] == 1
    assert "cr" in part["figures"]
    for name in ("roc.png", "tsne.png"):
        assert cv2.imread(str(tmp_path / name)).std() > 5


def test_verdicts_are_measured_by_set_and_method(tiny, tmp_path):
    rows = [
        ("r1", "real", "a", "", 0.1),
        ("r2", "real", "a", "", 0.95),
        ("f1", "fake", "a", "swap", 0.99),
        ("f2", "fake", "a", "$lips^^$ [red]", 0.5),
        ("f3", "fake", "a", "swap", None),
        ("f4", "fake", "_b$^^$", "swap", 0.05),
    ]
    case = write_case(tmp_path, tiny, "path,label,set,method", rows)
    parts = report(*case)
    aucs = {key: part["figures"]["video_auc"]["value"] for key, part in parts.items()}
    assert aucs == {
        (None, None): roc_auc_score([0, 0, 1, 1, 1], [0.1, 0.95, 0.99, 0.5, 0.05]),
        ("a", None): 0.75,
        ("a", "swap"): 1,
        ("a", "$lips^^$ [red]"): 0.5,
        ("_b$^^$", None): 0,
    }
    figures = parts["a", None]["figures"]
    assert parts["a", None]["unscored"] == 1
    assert figures["cdnet_video_auc"]["value"] == 0.25
    assert figures["real_called_fake"]["value"] == 1 / 2
    assert figures["fake_called_fake"]["value"] == 1 / 3
    assert "$lips^^$ [red]" in run("evaluate", *case, "--out", tmp_path).stdout


def test_rows_find_their_verdicts_by_the_file_that_both_name(tiny, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\nin\\a.mp4,real\nb.mp4,fake\nc.mp4,fake")
    lines = [
        verdict_line(str(tmp_path / "in/a.mp4"), 0.1, tiny),
        "{",
        verdict_line("b.mp4", 1, tiny),
    ]
    (tmp_path / "scan.jsonl").write_text("\n".join(lines))
    result = run("evaluate", tmp_path / "labels.csv", "--verdicts", tmp_path / "scan.jsonl")
    assert "1/1" in result.stdout
    assert "scan.jsonl, line 2, is left out" in result.stderr
    assert "labels.csv, line 4, is left out" in result.stderr


def test_calibrate_sets_thresholds_at_the_named_rates(tiny, tmp_path):
    rng = np.random.default_rng(0)
    real, fake = rng.beta(2, 5, 199), rng.beta(5, 2, 50)
    rows = [(f"r{n}", "clear", s) for n, s in enumerate(real)]
    rows += [(f"f{n}", "fake", s) for n, s in enumerate(fake)]
    case = write_case(tmp_path, tiny, "video_id,decision", rows)
    rates = ("--fake-rate", 0.02, "--review-rate", 0.2)
    run("calibrate", *case, "--model", tiny, "--out", tmp_path / "copy", *rates)
    assert Bundle.open(tiny).manifest.calibration.fitted_on is None

    calibration = Bundle.open(tmp_path / "copy").manifest.calibration
    scores = torch.sigmoid(calibration.slope * torch.tensor(real).logit() + calibration.bias)
    thresholds = calibration.thresholds
    assert ((scores >= thresholds.fake).sum(), (scores >= thresholds.review).sum()) == (3, 39)

    bundle = shutil.copytree(tiny, tmp_path / "bundle")
    few = run("calibrate", *case, "--model", bundle, "--fake-rate", 0.001, status=2)
    assert "needs at least 999 real videos" in few.stderr
    run("calibrate", *case, "--model", bundle, *rates)
    assert Bundle.open(bundle).hash == Bundle.open(tmp_path / "copy").hash
    assert "is from model" in run("calibrate", *case, "--model", bundle, status=2).stderr
