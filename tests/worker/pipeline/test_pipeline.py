from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesift.models.runtime import EngineError
from facesift.models.runtime.cuda import Cuda
from facesift.schemas.job import Job
from facesift.schemas.manifest import Thresholds
from facesift.schemas.verdict import Decision, Reason
from facesift.worker.errors import JobError, OutageError
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from facesift.worker.state import StateError, StreamState
from tests import clips


def run(pipeline, path, state=None, final=True):
    *_, last = pipeline.advance(state or StreamState(), path, final=final)
    return last


def verdict(pipeline, state, policy="default"):
    return pipeline.verdict(state, Job(video_id="v", policy=policy), "id", True)


def stored(state):
    return StreamState.from_bytes(state.to_bytes())


@pytest.fixture(scope="module")
def whole(pipeline, interview):
    return run(pipeline, interview)


def test_the_verdict_says_who_was_seen_when_and_where(pipeline, whole):
    result = verdict(pipeline, whole)
    seen = [[(span.start_s, span.end_s) for span in person.seen] for person in result.people]
    assert seen == [[(0, 2), (4, 6)], [(2, 4)]]
    assert result.score == max(person.score for person in result.people)
    assert (result.media.width, result.media.height, result.media.decoded_s) == (320, 240, 6)
    for left, top, right, bottom in (each.box for each in result.people[0].evidence):
        assert left < 160 < right and top < 120 < bottom


def test_a_file_resumed_from_any_window_ends_in_the_same_state(pipeline, interview, whole):
    *windows, _ = pipeline.advance(StreamState(), interview, final=True)
    assert len(windows) == 3
    for window in windows:
        saved = window.to_bytes()
        assert run(pipeline, interview, stored(window)) == whole
        assert run(pipeline, interview, window) == whole
        assert window.to_bytes() == saved


def test_other_jobs_in_flight_change_no_score(pipeline, interview, whole):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, [pipeline] * 3, [interview] * 3)) == [whole] * 3


def test_a_triplet_that_spans_two_segments_is_scored_once(pipeline, tmp_path):
    path = clips.write(tmp_path / "a.mp4", clips.portrait(seconds=4), options={"g": "10"})
    state = StreamState()
    for data in (segments := clips.split(path, 0.6)):
        (tmp_path / "part.ts").write_bytes(data)
        state = stored(run(pipeline, tmp_path / "part.ts", state, final=False))
    assert len(segments) > 4
    (ours,), (expected,) = (
        verdict(pipeline, each).people for each in (pipeline.finish(state), run(pipeline, path))
    )
    assert (ours.scores, ours.seen) == (expected.scores, expected.seen)


def test_a_finished_state_holds_no_crop_or_embedding(pipeline, interview, whole):
    assert len(run(pipeline, interview, final=False).to_bytes()) > 30_000
    assert not (
        whole.triplets.recent
        or whole.triplets.waiting
        or whole.scene.gallery.views
        or whole.exhibits.faces
    )
    assert not (whole.scene.tracks or whole.scene.thumbnail)


def test_a_still_gets_a_score_and_scenery_gets_none(pipeline, tmp_path):
    photo = verdict(pipeline, run(pipeline, clips.write(tmp_path / "a.png", clips.portrait())))
    assert photo.score is not None
    assert photo.people[0].seen[0].end_s == photo.media.decoded_s
    empty = verdict(pipeline, run(pipeline, clips.write(tmp_path / "b.mp4", clips.scenery())))
    assert (empty.decision, empty.score, empty.people) == (Decision.NO_FACE, None, [])


def test_a_truncated_file_says_so(pipeline, tmp_path):
    path = clips.write(tmp_path / "a.mkv", clips.portrait(seconds=4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = verdict(pipeline, run(pipeline, path))
    assert Reason.INCOMPLETE in result.reasons
    assert result.decision != Decision.CLEAR


def test_a_change_of_model_in_mid_stream_is_announced(pipeline, other_model, interview):
    newer = Pipeline(Settings(model=other_model, runtime="eager"))
    state = next(pipeline.advance(StreamState(), interview, final=True))
    assert not state.triplets.recent[0][-1].scored
    assert Reason.MODEL_CHANGED not in verdict(pipeline, state).reasons
    for later in (state, newer.finish(state), run(newer, interview, state)):
        assert Reason.MODEL_CHANGED in verdict(newer, later).reasons


def test_a_job_names_its_thresholds(model, whole):
    policies = {"all": Thresholds(review=0, fake=0), "none": Thresholds(review=1, fake=1)}
    pipeline = Pipeline(Settings(model=model, policies=policies))
    assert verdict(pipeline, whole, "all").decision == Decision.FAKE
    assert verdict(pipeline, whole, "none").decision == Decision.CLEAR
    with pytest.raises(JobError, match="no policy named 'other'"):
        verdict(pipeline, whole, "other")


def test_a_lost_device_is_an_outage_and_not_the_videos_fault(pipeline, interview, monkeypatch):
    def broken(faces):
        raise EngineError("the device failed")

    monkeypatch.setattr(pipeline._engines, "detector", lambda: broken)
    with pytest.raises(OutageError, match="device"):
        run(pipeline, interview)


def test_the_cuda_runtime_on_cpu_tensors_gives_the_same_verdict(pipeline, tmp_path):
    path, batching = clips.write(tmp_path / "a.png", clips.portrait()), Pipeline(pipeline.settings)
    batching._engines._parts["runtime"] = Cuda(tmp_path, device="cpu")
    ours, expected = (verdict(each, run(each, path)) for each in (batching, pipeline))
    assert ours.model.runtime == "cuda"
    assert ours.people[0].evidence[0].box == expected.people[0].evidence[0].box
    assert ours.score == pytest.approx(expected.score, abs=0.02)


def test_sightings_need_no_bundle(interview, tmp_path):
    sightings = Pipeline(Settings(model=tmp_path)).sightings(interview, fps=1)
    assert [(each.time_s, each.person) for each in sightings] == list(enumerate([0, 0, 1, 1, 0, 0]))


def test_state_from_before_skimming_and_the_motion_stream_carries_on(pipeline, interview, whole):
    fields = next(pipeline.advance(StreamState(), interview, final=True)).model_dump()
    fields["triplets"] = {"recent": fields["triplets"]["recent"]}
    for sample in fields["triplets"]["recent"][0]:
        del sample["flicker"]
    state = StreamState.from_bytes(msgpack.packb([1, fields], default=sorted))
    assert verdict(pipeline, run(pipeline, interview, state)) == verdict(pipeline, whole)


def test_state_of_an_unknown_version_is_refused():
    with pytest.raises(StateError, match="format 2, not 1"):
        StreamState.from_bytes(msgpack.packb([2, {}]))


@given(st.binary(max_size=40), st.integers(0, 200))
def test_damaged_state_is_read_or_refused_and_never_crashes(junk, place):
    data = StreamState(reasons={Reason.INCOMPLETE}).to_bytes()
    try:
        state = StreamState.from_bytes(data[:place] + junk + data[place + len(junk) :])
    except StateError as error:
        assert "stream's state" in str(error)
    else:
        assert stored(state).to_bytes() == state.to_bytes()
