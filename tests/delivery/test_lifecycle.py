"""Workers that stop, die and shadow one another."""

from facesift.worker.client import Job
from facesift.worker.health import STUCK_S, Health
from tests import clips
from tests.delivery.videos import SIZE
from tests.pool import Pool


def test_short_jobs_pass_a_long_file_that_the_next_worker_resumes_after_a_drain(
    pool, videos, segments
):
    frames = clips.portrait(seconds=2, size=SIZE, face=0.55, fps=3) * 30
    path = clips.write(pool.folder / "minute.mp4", frames, fps=3)
    first = pool.start_worker(window_s=1).ready()
    with pool.client.verdicts(timeout_s=120) as verdicts:
        pool.client.submit(Job(video_id="long", uri=path.as_uri()))
        pool.client.submit(Job(video_id="vanishing", sequence=0), segments[0])
        for n in range(3):
            pool.client.submit(Job(video_id=f"short-{n}"), (videos / "scenery.mp4").read_bytes())
        assert "long" not in [next(verdicts).video_id for _ in range(4)]
        first.stop()
        assert pool.lag() > 0

        second = pool.start_worker(window_s=1, stream_timeout_s=1)
        (long,), (_, abandoned) = pool.verdicts("long"), pool.verdicts("vanishing")
    assert (long.media.decoded_s, len(long.people)) == (60, 1)
    assert "incomplete" not in long.reasons
    assert "stream_abandoned" in abandoned.reasons and abandoned.decision != "clear"
    second.stop()
    assert pool.lag() == 0


def test_a_job_that_kills_workers_stops_doing_so_and_harms_no_other(pool, videos):
    content = (videos / "short.mp4").read_bytes()
    pool.client.submit(Job(video_id="innocent"), content)
    pool.client.submit(Job(video_id="poison", metadata={"poison": True}), content)
    values = {"faulty": True, "max_crashes": 3, "kafka_session_s": 2}
    for _ in range(3):
        assert pool.start_worker(**values).process.wait(180) == -9
    survivor = pool.start_worker(**values)
    assert pool.verdicts("poison")[0].error.code == "kills_workers"
    assert pool.verdicts("innocent")[0].error is None
    assert survivor.alive


def test_a_shadow_group_shares_neither_state_nor_dead_letters(
    pool, kafka, redis_server, segments, tmp_path
):
    topic = pool.settings.videos_topic
    with Pool(kafka, redis_server, tmp_path / "shadow", videos_topic=topic) as shadow:
        pool.client.submit(Job(video_id="v", sequence=0, final=True), segments[0])
        pool.client.submit(Job(video_id="broken"), b"junk")
        verdicts = []
        for each, threshold in ((shadow, 0), (pool, 1)):
            each.start_worker(policies={"default": {"review": threshold, "fake": threshold}})
            verdicts += each.verdicts("v")
            each.verdicts("broken")
        assert [verdict.decision for verdict in verdicts] == ["fake", "clear"]
        for each in (shadow, pool):
            assert len(each.records(each.settings.dead_letters_topic)) == 1


def test_a_stuck_consumer_is_not_alive_but_one_in_an_outage_is():
    now = [0]
    health = Health(lambda: now[0])
    now[0] = 1000  # Compiling an engine can take minutes.
    assert health.not_ready() and not health.not_live()
    health.report("Redis is unavailable")
    assert (health.not_ready(), health.not_live()) == ("Redis is unavailable", None)
    health.report(None)
    assert not health.not_ready()
    now[0] += STUCK_S + 1
    assert health.not_ready() and health.not_live()


def test_an_engine_that_keeps_failing_ends_readiness_and_then_liveness():
    now = [0]
    health = Health(lambda: now[0])
    for now[0], problem in ((0, None), (STUCK_S + 1, "CUDA error")):
        health.report(None)
        health.report_engine("CUDA error")
        assert (health.not_ready(), health.not_live()) == ("CUDA error", problem)
    health.report_engine(None)
    assert not health.not_ready()
