"""Streams through the real pipeline. Every segment goes to a different worker."""

import pytest

from facesift.worker.pipeline import Pipeline
from facesift.worker.policy import Record
from tests import clips
from tests.delivery.desk import Desk
from tests.delivery.memory import MemoryStore

GAP = {"segment_missing", "incomplete"}


@pytest.fixture(scope="module")
def fragments(videos):
    return clips.split(videos / "long.mp4", fragmented=True)


@pytest.fixture(scope="module")
def whole(pipeline, videos):
    return Desk(pipeline).send((videos / "long.mp4").read_bytes())[0]


def assert_same(verdict, whole):
    assert (verdict.final, verdict.decision) == (True, whole.decision)
    assert verdict.score == pytest.approx(whole.score, abs=1e-4)
    assert verdict.media == whole.media
    assert [person.seen for person in verdict.people] == [person.seen for person in whole.people]


def test_segments_get_interim_verdicts_and_then_the_verdict_of_the_whole(desk, segments, whole):
    verdicts = desk.stream(segments)
    assert [(v.sequence, v.final) for v in verdicts] == [(n, n == 3) for n in range(4)]
    assert len({verdict.verdict_id for verdict in verdicts}) == 4
    assert_same(verdicts[-1], whole)


def test_a_triplet_that_spans_segments_and_workers_is_scored_once(desk, tmp_path, monkeypatch):
    frames = clips.portrait(seconds=2, size=(192, 144), face=0.55)
    path = clips.write(tmp_path / "a.mp4", frames, options={"g": "10", "sc_threshold": "0"})
    parts, scored, add = clips.split(path, 2 / 3), [], Record.add
    monkeypatch.setattr(Record, "add", lambda *args: (scored.append(args[1]), add(*args)))
    desk.send(path.read_bytes(), video_id="whole")
    assert (len(parts), len(scored)) == (3, 2)  # Two samples a segment, and three a triplet.
    assert desk.stream(parts)[0].score is None
    spans = [at for one in scored for at in (one.start_s, one.end_s)]
    assert spans[4:] == pytest.approx(spans[:4], abs=1e-3)


def test_an_init_segment_may_come_alone_with_the_first_or_by_uri(desk, fragments, whole, tmp_path):
    init, first, *rest = fragments
    assert_same(desk.stream(fragments, video_id="alone")[-1], whole)
    assert_same(desk.stream([init + first, *rest], video_id="joined")[-1], whole)
    (tmp_path / "init.mp4").write_bytes(init)
    for n, fragment in enumerate([first, *rest]):
        (path := tmp_path / f"{n}.m4s").write_bytes(fragment)
        uris = {"uri": path.as_uri(), "init_uri": (tmp_path / "init.mp4").as_uri()}
        (verdict,) = desk.send(sequence=n, final=n == 3, **uris)
    assert_same(verdict, whole)
    assert desk.send(first, video_id="bare")[0].error.code == "init_missing"


def test_whole_small_files_are_segments_and_an_empty_record_ends_them(desk, videos):
    parts = [(videos / name).read_bytes() for name in ("short.mp4", "other.mp4")]
    final = desk.stream([*parts, None])[-1]
    assert (final.final, final.decision, len(final.people)) == (True, "clear", 2)


def test_a_duplicate_counts_once_and_is_named(desk, segments, whole):
    final = desk.stream(segments, [0, 1, 1, 0, 2, 3])[-1]
    assert_same(final, whole)
    assert final.reasons == ["segment_duplicate"]
    assert desk.stream(segments, [0, 3]) == [final]


def test_a_missing_segment_is_never_clear_and_keeps_later_times_right(desk, segments):
    final = desk.stream(segments, [0, 3])[-1]
    assert (final.decision, set(final.reasons)) == ("review", GAP)
    assert final.people[0].seen[-1].start_s == pytest.approx(3, abs=0.1)
    assert final.media.decoded_s == pytest.approx(2)


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [0, 1, 3, 2]])
def test_a_late_segment_is_examined_in_its_place_even_after_the_end(desk, segments, order):
    *_, before, final = desk.stream(segments, order)
    assert (final.final, final.decision, final.reasons) == (True, "clear", ["segment_late"])
    assert before.final == (order[-1] != 3)
    seen = [span for person in final.people for span in person.seen]
    assert sum(span.end_s - span.start_s for span in seen) == pytest.approx(4, abs=0.1)
    assert max(span.end_s for span in seen) == pytest.approx(4, abs=0.1)


def test_segments_scattered_over_partitions_each_count_once(desk, segments, whole):
    tasks = [desk.task(part, n % 2, sequence=n, final=n == 3) for n, part in enumerate(segments)]
    verdicts = [verdict for task in tasks for verdict in desk.deliver(task)]
    assert desk.deliver(tasks[2]) == [verdicts[2]]
    assert_same(verdicts[-1], whole)


def test_a_broken_segment_gets_an_error_and_the_stream_keeps_its_evidence(desk, segments):
    verdicts = desk.stream([segments[0], b"junk", segments[2], b"junk"], policy="harsh")
    decisions = [(verdict.decision, verdict.final) for verdict in verdicts]
    assert decisions == [*[("fake", False), ("error", False)] * 2, ("fake", True)]
    assert set(verdicts[-1].reasons) >= GAP
    assert [letter.job.sequence for letter in desk.letters] == [1, 3]


def test_a_stream_with_nothing_to_show_never_ends_well(desk):
    assert [(v.decision, v.final) for v in desk.stream([b"junk"])] == [("error", True)]
    (empty,) = desk.stream([None], video_id="empty")
    assert (empty.decision, empty.reasons) == ("review", ["incomplete"])


def test_an_abandoned_stream_ends_and_is_examined_again_if_it_returns(desk, segments):
    desk.stream(segments[:2], final=False, metadata={"room": 1})
    (final,) = desk.deliver(silence := desk.silence())
    assert (final.final, final.decision, final.metadata) == (True, "review", {"room": 1})
    assert final.reasons == ["stream_abandoned"]
    assert desk.deliver(silence) == [final]
    assert desk.store.members("open:0") == set()

    desk.stream(segments, [2])
    assert desk.deliver(silence) == []  # From a worker that was frozen meanwhile.
    (final,) = desk.stream(segments, [3])
    assert (final.final, final.decision, final.reasons) == (True, "clear", [])
    assert desk.deliver(desk.silence()) == []


def test_lost_state_is_announced_and_never_clear(desk, segments):
    desk.stream(segments, [0, 1])
    desk.store = MemoryStore()
    for verdict in desk.stream(segments, [2, 3]):
        assert (verdict.decision, set(verdict.reasons)) == ("review", {"state_lost", *GAP})
    desk.store = MemoryStore()
    (final,) = desk.deliver(desk.silence())
    assert (final.final, final.decision) == (True, "review") and "state_lost" in final.reasons


@pytest.mark.parametrize("ended", [True, False])
def test_a_new_stream_under_an_old_id_starts_afresh(desk, segments, videos, ended):
    desk.stream(segments[:2], final=ended)
    *old, new = desk.stream([(videos / "scenery.mp4").read_bytes()])
    assert (new.decision, new.reasons, new.people) == ("no_face", [], [])
    assert [(v.final, v.reasons) for v in old] == ([] if ended else [(True, ["stream_abandoned"])])


def test_a_new_stream_may_begin_with_the_same_init_segment(desk, fragments):
    desk.stream(fragments[:3])
    final = desk.stream([fragments[0], fragments[3]])[-1]
    assert (final.decision, final.reasons) == ("clear", [])
    assert final.media.decoded_s == pytest.approx(1)


def test_faces_expire_and_are_deleted_at_the_final_verdict(desk, segments, tmp_path):
    now = [0]
    desk.store = MemoryStore(lambda: now[0])
    desk.settings = desk.settings.model_copy(update={"evidence_uri": str(tmp_path)})
    desk.pipeline = Pipeline(desk.settings)
    desk.stream(segments[:1], final=False, video_id="unfinished")
    interim = desk.stream(segments, [0, 1, 2], policy="harsh")[-1]
    state = desk.entry().stream_state()
    assert state.exhibits.faces and len(desk.entry().state) > 10_000

    final = desk.stream(segments, [3], policy="harsh")[-1]
    assert interim.report_uri and str(tmp_path) in final.report_uri
    assert list(blobs(desk.entry().stream_state().model_dump())) == []
    now[0] = desk.settings.state_ttl_s
    assert desk.store.load("stream:unfinished") is None
    assert desk.store.load("stream:v")


def blobs(value):
    """The byte strings in a state: crops, thumbnails and embeddings are all held as such."""
    if isinstance(value, bytes) and value:
        yield value[:8]
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from blobs(item)
