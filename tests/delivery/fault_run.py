"""Sends the same jobs through an undisturbed pool and a tormented one, and compares the verdicts.

python -m tests.delivery.fault_run [--jobs 1000] [--streams 20] [--rounds 1] [--seed 0]
"""

import json
import random
import signal
import time
from collections import Counter, defaultdict

import typer

from facesift.schemas.job import Job
from facesift.worker.errors import OutageError
from tests import clips
from tests.delivery.videos import write_videos
from tests.pool import Pool, eventually, own_stack

STEPS = ("loaded", "examined", "saved", "published")
KILLS = [f"{step}-{kind}" for step in STEPS for kind in ("file", "segment")] + ["committed-any"]
OTHERS = ["freeze", "join", "leave", "restart-redis", "restart-kafka"]
FILES = {"short": 6, "other": 6, "scenery": 18, "long": 1, "absent": 1}


def waves(videos, jobs, streams, count, rng):
    """The records, in `count` parts that each hold files and segments."""
    names = rng.choices(list(FILES), list(FILES.values()), k=jobs - 2)
    files = [
        (Job(video_id=f"file-{n}", uri=f"{videos.as_uri()}/{name}.mp4", metadata={"n": n}), None)
        for n, name in enumerate(["long", "absent", *names])
    ]
    kinds = [clips.split(videos / "long.mp4", fragmented=form) for form in (False, True)]
    queues = []
    for n in range(streams):
        parts = kinds[n % 2]
        order = [[0, 1, 2, 3], [0, 1, 1, 2, 3, 4], [0, 2, 1, 3], [0, 1, 3, 4]][n % 4]
        segment = Job(video_id=f"stream-{n}").model_copy
        queues.append(
            [(segment(update={"sequence": k, "final": k == order[-1]}), parts[k]) for k in order]
        )
    turns = [queue for queue in queues for _ in queue]
    rng.shuffle(turns)
    segments = [queue.pop(0) for queue in turns]
    assert min(len(files), len(segments)) >= count, "too few jobs or streams for so many faults"

    def part(items, n):
        return items[n * len(items) // count : (n + 1) * len(items) // count]

    return [part(segments, n) + part(files, n) for n in range(count)]


def submit(pool, wave):
    for job, content in wave:
        pool.client.submit(job, content)


def settled(pool):
    try:
        if pool.lag() == 0:
            return True
    except OutageError:
        pass
    time.sleep(1)
    return False


def torment(pool, kafka, redis, fault, wave, rng):
    """Makes one fault happen while the wave's jobs are in flight."""
    alive = [worker for worker in pool.workers if worker.alive]
    if fault in KILLS or fault == "freeze":
        name = "SIGSTOP-examined-segment" if fault == "freeze" else f"SIGKILL-{fault}"
        (order := pool.folder / name).touch()
        submit(pool, wave)
        eventually(lambda: not order.exists())
        if fault == "freeze":
            # Its partitions move, and its segment is delivered by another, before it wakes.
            eventually(lambda: settled(pool))
            for worker in alive:
                worker.process.send_signal(signal.SIGCONT)
        else:
            eventually(lambda: not all(worker.alive for worker in alive))
            pool.start_worker(faulty=True).ready()
        return
    submit(pool, wave)
    if fault == "join":
        pool.start_worker(faulty=True).ready()
    elif fault == "leave":
        rng.choice(alive).ready().stop()
    else:
        server = kafka if fault == "restart-kafka" else redis
        server.stop()
        time.sleep(1)
        server.start()
        eventually(lambda: settled(pool))


def outcome(pool):
    """What was said of each video, without repeats, and the number of records that said it."""
    eventually(lambda: settled(pool), timeout_s=1800)
    texts, said = {}, defaultdict(list)
    records = pool.records(pool.settings.verdicts_topic)
    for record in records:
        verdict = json.loads(record.value)
        verdict_id = verdict.pop("verdict_id")
        if verdict_id not in texts:
            said[verdict["video_id"]].append(verdict)
        assert texts.setdefault(verdict_id, record.value) == record.value, "two verdicts conflict"
    letters = {record.key for record in pool.records(pool.settings.dead_letters_topic)}
    return dict(said), letters, len(records)


def run(kafka, redis, folder, jobs, streams, faults, seed):
    """Raises AssertionError unless every promise of delivery was kept."""
    rng = random.Random(seed)
    faults = rng.sample(faults, len(faults))
    # Each worker that leaves has joined first, so that three are always left.
    places = [n for n, fault in enumerate(faults) if fault in ("join", "leave")]
    for turn, n in enumerate(places):
        faults[n] = ("join", "leave")[turn % 2]
    records = waves(write_videos(folder), jobs, streams, len(faults), rng)
    values = {
        "allowed_paths": str(folder),
        "topic_partitions": 6,
        "kafka_session_s": 3,
        "stream_timeout_s": 3000,
        "window_s": 1,
    }
    with Pool(kafka, redis, folder / "tormented", **values) as pool:
        for worker in [pool.start_worker(faulty=True) for _ in range(3)]:
            worker.ready()
        for fault, wave in zip(faults, records, strict=True):
            print(f"{time.strftime('%X')} {fault}", flush=True)
            torment(pool, kafka, redis, fault, wave, rng)
        said, letters, published = outcome(pool)
        exits = Counter(worker.process.poll() for worker in pool.workers)
    with Pool(kafka, redis, folder / "calm", **values) as calm:
        calm.start_worker()
        for wave in records:
            submit(calm, wave)
        expected, expected_letters, _ = outcome(calm)

    videos = {job.video_id for wave in records for job, _ in wave}
    assert {video for video, verdicts in said.items() if verdicts[-1]["final"]} == videos
    assert said == expected, [video for video in videos if said[video] != expected[video]]
    assert letters == expected_letters != set()
    kills = sum(fault in KILLS for fault in faults)
    assert exits == {-signal.SIGKILL: kills, 0: faults.count("leave"), None: 3}
    distinct = sum(map(len, said.values()))
    return (
        f"{jobs} jobs and {streams} streams through {len(faults)} faults ({kills} kills): "
        f"{distinct} verdicts and {len(letters)} dead letters, all equal to the undisturbed run's, "
        f"and {published - distinct} identical repeats. None lost, none in conflict."
    )


def main(jobs: int = 1000, streams: int = 20, rounds: int = 1, seed: int = 0):
    with own_stack() as stack:
        print(run(*stack, jobs, streams, (KILLS + OTHERS) * rounds, seed))


if __name__ == "__main__":
    typer.run(main)
