"""The five steps, with a failure between each two."""

import shutil
from unittest.mock import patch

import msgpack
import pytest

from facesift.worker.delivery.order import PostponedError
from facesift.worker.delivery.records import Origin
from facesift.worker.delivery.store import ConflictError
from facesift.worker.errors import OutageError
from tests.delivery.desk import Killed


def never(*_, **__):
    raise AssertionError("examined again")


def test_a_replay_republishes_the_stored_verdict_without_looking_again(desk, videos):
    task = desk.task(uri=(videos / "short.mp4").as_uri(), metadata={"user": 2**70})
    dying = desk.courier()
    with patch.object(dying, "publish", side_effect=Killed), pytest.raises(Killed):
        desk.deliver(task, dying)
    assert dying.backlog.committable() == {0: 0}

    with patch.object(desk.pipeline, "advance", never):
        (verdict,) = desk.deliver(task)
        desk.deliver(task, heir := desk.courier())
    assert (verdict.decision, verdict.metadata) == ("clear", {"user": 2**70})
    assert desk.published[0] == desk.published[1]
    assert heir.backlog.committable() == {0: 1}
    assert not desk.entry(task.key).state


def test_a_stale_owner_can_neither_save_nor_publish(desk, segments):
    first, second = (desk.task(segments[n], sequence=n) for n in range(2))
    frozen = desk.courier()
    examine = frozen.examiner.examine

    def overtaken(*arguments):
        desk.deliver(first), desk.deliver(second)
        return examine(*arguments)

    with patch.object(frozen.examiner, "examine", overtaken), pytest.raises(ConflictError):
        desk.deliver(first, frozen)
    assert len(desk.published) == 2
    assert desk.deliver(first) == []
    assert desk.deliver(second)[0].media.decoded_s == pytest.approx(2)


def test_a_topic_made_anew_is_not_taken_for_a_replay(desk, segments):
    desk.stream(segments[:2], final=False)
    task = desk.task(segments[2], sequence=2)
    (verdict,) = desk.deliver(type(task)(Origin(0, 0, 2000), task.job, task.content))
    assert verdict.sequence == 2


def test_the_same_id_with_new_content_is_judged_afresh(desk, videos, tmp_path):
    verdicts = []
    for name in ("short.mp4", "scenery.mp4"):
        shutil.copy(videos / name, tmp_path / "upload.mp4")
        verdicts += desk.send(uri=(tmp_path / "upload.mp4").as_uri())
    assert [verdict.decision for verdict in verdicts] == ["clear", "no_face"]
    assert verdicts[0].verdict_id != verdicts[1].verdict_id


def leave_midway(desk, task):
    leaving = desk.courier()
    with (
        patch.object(leaving.backlog, "may_go_on", side_effect=[True, False]),
        pytest.raises(PostponedError),
    ):
        desk.deliver(task, leaving)


def test_another_worker_resumes_a_long_file_where_it_was_saved(desk, videos):
    uri = (videos / "long.mp4").as_uri()
    (whole,) = desk.send(uri=uri)
    leave_midway(desk, task := desk.task(uri=uri))
    with patch.object(desk.pipeline, "advance", wraps=desk.pipeline.advance) as advance:
        (resumed,) = desk.deliver(task)
    assert advance.call_args.args[0].position_s >= 2
    assert (resumed.people, resumed.media) == (whole.people, whole.media)


def test_a_file_that_changed_since_it_was_saved_is_begun_again(desk, videos, tmp_path):
    shutil.copy(videos / "long.mp4", tmp_path / "upload.mp4")
    leave_midway(desk, task := desk.task(uri=(tmp_path / "upload.mp4").as_uri()))
    shutil.copy(videos / "scenery.mp4", tmp_path / "upload.mp4")
    (verdict,) = desk.deliver(task)
    assert (verdict.decision, verdict.people) == ("no_face", [])


def test_a_job_that_kills_workers_runs_alone_and_then_gets_an_error(desk):
    task = desk.task(b"poison")
    with (
        patch.object(desk.pipeline, "advance", side_effect=Killed),
        patch.object(desk.store, "remove"),  # The dead do not tidy up.
    ):
        for crashes in range(desk.settings.max_crashes):
            if crashes >= 2:
                with pytest.raises(PostponedError):
                    desk.deliver(task)
            with pytest.raises(Killed):
                desk.deliver(task, alone=crashes >= 2)
        (verdict,) = desk.deliver(task)
    assert verdict.error.code == desk.letters[0].error.code == "kills_workers"


def test_a_drain_that_cuts_a_job_short_is_no_crash(desk):
    task, leaving = desk.task(b"slow"), desk.courier()
    attempts, seen = f"attempts:{task.origin}:v", []

    def draining(*_, **__):
        seen.append(desk.store.members(attempts))
        leaving.withdraw()
        seen.append(desk.store.members(attempts))
        raise Killed

    with patch.object(desk.pipeline, "advance", draining), pytest.raises(Killed):
        desk.deliver(task, leaving)
    assert seen == [{leaving.name}, set()]


@pytest.mark.parametrize("failure", [OutageError("the GPU is gone"), OSError(28, "No space")])
@pytest.mark.parametrize("fields", [{}, {"sequence": 0}])
def test_no_number_of_outages_makes_a_dead_letter(desk, segments, failure, fields):
    task = desk.task(segments[0], **fields)
    with patch.object(desk.pipeline, "advance", side_effect=failure):
        for _ in range(2 * desk.settings.max_crashes):
            with pytest.raises(OutageError):
                desk.deliver(task)
    assert (desk.deliver(task)[0].decision, desk.letters) == ("clear", [])


def test_a_fault_in_the_pipeline_costs_one_job(desk):
    with patch.object(desk.pipeline, "advance", side_effect=IndexError("of a face")):
        (verdict,) = desk.send(b"video")
    assert (verdict.error.code, verdict.final, len(desk.letters)) == ("internal", True, 1)


def test_no_password_or_signature_is_published_or_stored(desk, deaf):
    task = desk.task(uri=f"https://user:hunter2@{deaf}/a.mp4?sig=hunter2")
    (verdict,) = desk.deliver(task)
    assert verdict.error.code == "not_allowed"
    assert desk.letters[0].job.uri == f"https://{deaf}/a.mp4"
    assert b"hunter2" not in desk.store.load(task.key)


def test_a_job_names_its_policy(desk, segments):
    (harsh,), (unknown,) = (desk.send(segments[0], policy=name) for name in ("harsh", "hash"))
    assert (harsh.decision, harsh.policy) == ("fake", "harsh")
    assert unknown.error.code == "unknown_policy"


def test_state_of_an_unknown_version_is_refused_and_announced(desk, segments, caplog):
    desk.store.save("stream:v", msgpack.packb({"format_version": 2}), replacing=None, ttl_s=60)
    (verdict,) = desk.send(segments[1], sequence=1)
    assert verdict.decision == "review" and "state_lost" in verdict.reasons
    assert "unknown format" in caplog.text
