"""The motion stream and skimming, with the default model."""

import cv2
import numpy as np
import pytest

from deploy.demo import forged
from deploy.samples import film, picture
from facesift.schemas.job import Job
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from facesift.worker.state import StreamState
from tests import clips

FPS, SIZE = 24, (480, 360)


@pytest.fixture(scope="module")
def default():
    return Pipeline(Settings(window_s=1.2))


def filmed(image, seconds):
    return film(image, picture("astronaut")[1], seconds * FPS, SIZE, FPS, face=0.3)


def flickering(frames, region):
    rng = np.random.default_rng(0)
    noises = (cv2.resize(rng.normal(0, 0.025, (18, 24)), SIZE) * region for _ in frames)
    return [
        cv2.convertScaleAbs(f * (1 + n[..., None])) for f, n in zip(frames, noises, strict=True)
    ]


def face_region():
    oval = cv2.ellipse(np.zeros(SIZE[::-1]), ((240, 185), (70, 90), 0), 1, cv2.FILLED)
    return cv2.blur(oval, (9, 9))


def person(pipeline, path, state=None):
    *_, state = pipeline.advance(state or StreamState(), path, final=True)
    (found,) = pipeline.verdict(state, Job(video_id="v"), "id", True).people
    return found


def test_a_flickering_face_is_caught_by_cdnet_though_each_frame_looks_real(default, tmp_path):
    frames = filmed(picture("astronaut")[0], 3)
    calm, shaky = (
        person(default, clips.write(tmp_path / "a.mp4", each, FPS))
        for each in (frames, flickering(frames, face_region()))
    )
    thresholds = default.thresholds("default")
    assert max(calm.score, shaky.scores.core) < thresholds.review < thresholds.fake < shaky.score


@pytest.mark.parametrize("cause", ["lamp", "repeats"])
def test_honest_flicker_accuses_nobody(default, tmp_path, cause):
    frames, gains = filmed(picture("astronaut")[0], 3), np.random.default_rng(0).normal(1, 0.03, 99)
    if cause == "lamp":
        frames = [cv2.convertScaleAbs(frame, alpha=gains[i]) for i, frame in enumerate(frames)]
    else:
        frames = [frames[i // 2 * 2] for i in range(len(frames))]
    found = person(default, clips.write(tmp_path / "a.mp4", frames, FPS))
    assert found.score < default.thresholds("default").review


@pytest.mark.parametrize("start_s", [3, 4])
def test_skimming_saves_work_and_passes_over_no_forged_second(
    default, tmp_path, monkeypatch, start_s
):
    frames, span = filmed(picture("astronaut")[0], 12), np.s_[start_s * FPS : (start_s + 3) * FPS]
    frames[span] = filmed(forged("astronaut"), 12)[span]
    path, detector, calls = (
        clips.write(tmp_path / "a.mp4", frames, FPS),
        default._engines.detector(),
        [],
    )
    monkeypatch.setattr(default._engines, "detector", lambda: calls.append(1) or detector)
    skimmed = person(default, path)
    assert len(calls) <= 10
    monkeypatch.setattr(default, "settings", Settings(skim=False))
    calls.clear()
    thorough = person(default, path)
    assert len(calls) == 12
    assert skimmed.score == thorough.score
    assert skimmed.forged == thorough.forged != []


def test_a_skimmed_file_resumes_to_the_same_verdict(default, tmp_path):
    path = clips.write(tmp_path / "a.mp4", filmed(picture("astronaut")[0], 5), FPS)
    *windows, _ = default.advance(StreamState(), path, final=True)
    assert any(window.triplets.waiting[0] for window in windows)
    whole = person(default, path)
    for window in windows:
        assert person(default, path, StreamState.from_bytes(window.to_bytes())) == whole
