"""The worker against `scan`, two workers against one, and the latency of live verdicts.

python -m tests.benchmarks.worker_speed [--video FILE] [--seconds 15] [--segments 25]

Kafka, Redis and the client run on the same cores as the workers. Needs Linux and two cores.
"""

import itertools
import os
import threading
import time
from pathlib import Path

import numpy as np
import typer
from kafka.partitioner import murmur2

from facesift.schemas.job import Job
from facesift.worker.pipeline import Pipeline
from facesift.worker.scan import scan_files
from facesift.worker.settings import Settings
from tests import clips
from tests.pool import Pool, eventually, own_stack

STREAMS, SEGMENT_S = 4, 2.0
names = map(str, itertools.count())


def jobs(path, count):
    """As many for each of two partitions, as a long run would come close to having."""
    sides = [filter(lambda name, n=n: murmur2(name.encode()) % 2 == n, names) for n in (0, 1)]
    return [Job(video_id=next(sides[n % 2]), uri=path.as_uri()) for n in range(count)]


def scanned(pipeline, path, count):
    began = time.perf_counter()
    assert not any(verdict.error for verdict, _ in scan_files(pipeline, [str(path)] * count))
    return time.perf_counter() - began


def warm(pool, path, cores):
    """Starts a worker on each of `cores`, and waits until they share the partitions."""
    workers = [pool.start_worker(cores=core) for core in cores]
    for worker in workers:
        worker.ready()
        eventually(lambda worker=worker: worker.lines("partitions assigned"))
    pool.timed(jobs(path, 8))


def latencies(pool, parts, count, apart_s):
    """From handing each segment to the client until it has read that segment's verdict."""
    sent, streams = {}, [next(names) for _ in range(STREAMS)]

    def produce(video_id, start_s):
        for n in range(count):
            time.sleep(max(0, start_s + n * SEGMENT_S - time.perf_counter()))
            sent[video_id, n] = time.perf_counter()
            job = Job(video_id=video_id, sequence=n, final=n == count - 1)
            pool.client.submit(job, parts[n % len(parts)])

    with pool.client.verdicts(timeout_s=3600) as verdicts:
        for n, video_id in enumerate(streams):
            start_s = time.perf_counter() + n * apart_s
            threading.Thread(target=produce, args=(video_id, start_s), daemon=True).start()
        waits = []
        for verdict in itertools.islice(verdicts, STREAMS * count):
            assert verdict.error is None
            waits.append(time.perf_counter() - sent[verdict.video_id, verdict.sequence])
    median, p99 = np.percentile(waits, [50, 99])
    return f"median {median:.2f} s, p99 {p99:.2f} s, worst {max(waits):.2f} s of {len(waits)}"


def main(video: Path | None = None, seconds: float = 15, segments: int = 25):
    """`seconds` is about how long `scan` runs. A `video` needs a keyframe every two seconds."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    with own_stack() as (kafka, redis, folder):
        if video is None:
            frames = clips.portrait(seconds=3, size=(1280, 720), fps=30)
            options = {"preset": "veryfast", "crf": "23", "g": "60"}
            video = clips.write(folder / "a.mp4", frames + frames[::-1], 30, options=options)
            del frames
        path = video.resolve()
        values = {"allowed_paths": str(path.parent)}
        pipeline = Pipeline(Settings())
        scanned(pipeline, path, 4)
        count = 2 * max(2, round(seconds / scanned(pipeline, path, 4) * 2))

        with Pool(kafka, redis, folder / "all", **values) as pool:
            warm(pool, path, [None])
            # In turns, so that a drift in the machine's speed falls on both.
            scan_s = worker_s = 0
            for _ in range(2):
                scan_s += scanned(pipeline, path, count // 2)
                worker_s += pool.timed(jobs(path, count // 2))
            print(f"{count} jobs: scan {scan_s:.1f} s, worker {worker_s:.1f} s", end=", ")
            print(f"{scan_s / worker_s:.0%} of scan's throughput", flush=True)
            parts = clips.split(path, SEGMENT_S)
            for name, apart_s in (("staggered", SEGMENT_S / STREAMS), ("in step", 0)):
                waits = latencies(pool, parts, segments, apart_s)
                print(f"{STREAMS} streams, {name}: {waits}", flush=True)

        taken = []
        for cores in ([first], [first, second]):
            with Pool(kafka, redis, folder / f"{len(cores)}", **values) as pool:
                warm(pool, path, cores)
                taken.append(pool.timed(jobs(path, count)))
        one_s, two_s = taken
        print(f"one-core workers: one {one_s:.1f} s, two {two_s:.1f} s, {one_s / two_s:.2f} times")


if __name__ == "__main__":
    typer.run(main)
