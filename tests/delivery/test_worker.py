"""The `facesift` commands against one real worker, Kafka and Redis."""

import json
import shutil
import subprocess

import jsonschema
import pytest
import redis

from facesift.worker.client import Job
from facesift.worker.delivery import broker
from tests import clips
from tests.delivery.videos import SIZE
from tests.pool import ROOT, Pool, eventually
from tests.services import need

LENIENT = {"default": {"review": 1, "fake": 1}}


@pytest.fixture(scope="module")
def pool(kafka, redis_server, videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    shutil.copytree(videos, folder, dirs_exist_ok=True)
    with Pool(kafka, redis_server, folder, policies=LENIENT) as pool:
        # Before the group's first worker, which must not pass over it.
        pool.client.submit(Job(video_id="early", uri=(folder / "scenery.mp4").as_uri()))
        pool.start_worker(max_queued_jobs=3).ready()
        yield pool


def kcat(pool, *arguments, text=None):
    servers, topic = pool.settings.kafka_bootstrap_servers, pool.settings.videos_topic
    command = [need("kcat"), "-P", "-b", servers, "-t", topic, *arguments]
    subprocess.run(command, input=text, check=True, timeout=60)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def conforms(name, message):
    jsonschema.validate(message, json.loads((ROOT / f"docs/schemas/{name}.json").read_text()))


def test_a_new_group_starts_from_the_earliest_job(pool):
    (verdict,) = pool.verdicts("early")
    assert (verdict.decision, verdict.score) == ("no_face", None)


def test_a_job_written_by_kcat_gets_the_verdict_of_scan(pool):
    path = pool.folder / "long.mp4"
    job = {"video_id": "kcat", "uri": path.as_uri(), "metadata": {"user": 7}, "unknown": 1}
    conforms("job", job)
    kcat(pool, "-k", "kcat", text=json.dumps(job).encode())
    kcat(pool, "-k", "kcat-bytes", "-H", "content-type=video/mp4", path)
    (scanned,) = lines(pool.run("scan", "--json", path))
    assert scanned["score"] is not None
    for video_id in ("kcat", "kcat-bytes"):
        verdict = pool.verdicts(video_id)[0].model_dump(mode="json")
        conforms("verdict", verdict)
        for field in ("decision", "score", "reasons", "people", "media", "model"):
            assert verdict[field] == scanned[field]
    assert pool.verdicts("kcat")[0].metadata == {"user": 7}


def test_no_record_stops_its_partition(pool):
    for n, junk in enumerate([b"\xff\xfe", b"{}", b"[" * 5000]):
        kcat(pool, "-p", "0", "-k", f"junk-{n}", text=junk)
    kcat(pool, "-p", "0", "-Z", "-K:", text=b"junk-3:")
    kcat(pool, "-p", "0", "-k", "junk-4", "-H", "null-header", "-H", b"\xff=1", text=b"x")
    uri = (pool.folder / "scenery.mp4").as_uri()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        job = Job(video_id=codec, uri=uri, metadata={"compressible": "a" * 1000})
        kcat(pool, "-p", "0", "-z", codec, text=job.model_dump_json().encode())
    wanted = {f"junk-{n}": "error" for n in range(5)}
    wanted |= dict.fromkeys(("gzip", "snappy", "lz4", "zstd"), "no_face")
    eventually(lambda: pool.lag() == 0, 60)
    with pool.client.verdicts(from_start=True, timeout_s=60) as verdicts:
        while wanted and (verdict := next(verdicts)):
            assert verdict.decision == wanted.pop(verdict.video_id, verdict.decision)


def test_submit_waits_for_each_file_and_goes_on_past_a_missing_one(pool, videos):
    # The first lies outside the worker's allowed paths, and travels in its record.
    sources = [videos / "short.mp4", "absent.mp4", (pool.folder / "scenery.mp4").as_uri()]
    result = pool.run("submit", *sources, "--wait", "--json", "--metadata", '{"user": 7}')
    said = {v["video_id"]: (v["decision"], v["metadata"]["user"]) for v in lines(result)}
    assert said == {str(sources[0]): ("clear", 7), sources[2]: ("no_face", 7)}
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "absent.mp4" in result.stderr


def test_submit_live_cuts_standard_input_into_a_stream(pool):
    source = clips.write(pool.folder / "live.ts", clips.portrait(seconds=4, size=SIZE, face=0.55))
    with source.open("rb") as stdin:
        result = pool.run("submit", "--live", "-", "--wait", "--json", stdin=stdin)
    verdicts = lines(result)
    assert [(v["sequence"], v["final"]) for v in verdicts] == [(0, False), (1, False), (2, True)]
    assert (verdicts[-1]["decision"], result.returncode) == ("clear", 0)
    assert verdicts[-1]["media"]["decoded_s"] == pytest.approx(4)


def test_a_dead_letter_is_listed_and_replayed_for_its_own_group_only(pool):
    path = pool.folder / "not-yet.mp4"
    name = "dead\x1b[31m\n"
    pool.client.submit(Job(video_id=name, uri=path.as_uri()))
    assert pool.verdicts(name)[0].error.code == "not_found"
    assert "  dead\\x1b[31m\\n  not_found: " in pool.run("dead", "list").stdout
    assert [line["video_id"] for line in pool.workers[0].lines("verdict")][-1] == name

    shutil.copy(pool.folder / "scenery.mp4", path)
    with pool.client.verdicts(timeout_s=60) as verdicts:
        producer = broker.Producer(pool.settings)
        shadows = [("facesift-group", b"shadow")]
        producer.send(pool.settings.videos_topic, name.encode(), b"passed over", shadows)
        producer.close()
        assert pool.run("dead", "replay", name).returncode == 0
        assert next(verdicts).decision == "no_face"
    letters = [json.loads(r.value) for r in pool.records(pool.settings.dead_letters_topic)]
    for letter in letters:
        conforms("dead-letter", letter)
    assert name not in [letter["video_id"] for letter in lines(pool.run("dead", "list", "--json"))]


def test_a_flush_in_mid_stream_is_announced(pool, segments, redis_server):
    with pool.client.verdicts(timeout_s=60) as verdicts:
        for n, segment in enumerate(segments):
            if n == 2:
                with redis.Redis.from_url(redis_server.url) as server:
                    server.flushall()
            pool.client.submit(Job(video_id="flushed", sequence=n, final=n == 3), segment)
            verdict = next(verdicts)
            assert verdict.decision == ("clear" if n < 2 else "review")
    assert verdict.final and "state_lost" in verdict.reasons


def test_health_metrics_and_logs(pool):
    worker = pool.workers[0]
    pool.verdicts("early")
    assert [worker.get(path).status_code for path in ("/livez", "/readyz", "/")] == [200, 200, 404]
    eventually(lambda: 'facesift_lag_jobs{partition="0"} 0.0' in worker.get("/metrics").text)
    values = dict(line.rsplit(" ", 1) for line in worker.get("/metrics").text.splitlines())
    assert float(values['facesift_verdicts_total{decision="no_face",final="true"}']) >= 1
    assert float(values['facesift_stage_seconds_total{stage="search"}']) > 0
    assert all(json.loads(line)["time"] for line in worker.log.read_text().splitlines())
    assert worker.lines("verdict")[0]["video_id"] == "early"
