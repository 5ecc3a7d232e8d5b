"""A worker's memory over many jobs, and its time and memory at ten times the duration.

python -m tests.benchmarks.worker_memory [--jobs 1000] [--seconds 30]

Memory and CPU time are those of the worker and its decoders together. Needs Linux.
"""

import os
from pathlib import Path

import typer

from facesift.schemas.job import Job
from tests import clips
from tests.delivery.videos import write_videos
from tests.pool import Pool, own_stack


def family(worker):
    process = Path(f"/proc/{worker.process.pid}")
    children = " ".join(path.read_text() for path in process.glob("task/*/children"))
    return [process, *(Path("/proc", child) for child in children.split())]


def megabytes(worker, field):
    lines = (line for one in family(worker) for line in (one / "status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_s(worker):
    stats = ((one / "stat").read_text().rpartition(")")[2].split() for one in family(worker))
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def main(jobs: int = 1000, seconds: int = 30):
    with own_stack() as (kafka, redis, folder):
        write_videos(folder)
        uris = [(folder / f"{name}.mp4").as_uri() for name in ("short", "other", "scenery")]
        frames = clips.portrait(seconds=1, size=(640, 360))
        frames += frames[::-1]
        costs = []
        for length_s in (seconds, 10 * seconds):
            path = clips.write(folder / f"{length_s}.mp4", frames * (length_s // 2))
            with Pool(kafka, redis, folder / str(length_s), allowed_paths=str(folder)) as pool:
                worker = pool.start_worker().ready()
                pool.timed([Job(video_id="warm", uri=uris[0])])
                before_s = cpu_s(worker)
                wall_s = pool.timed([Job(video_id="timed", uri=path.as_uri())])
                costs.append((wall_s, cpu_s(worker) - before_s, megabytes(worker, "VmHWM")))
            print(
                "{} s of video: {:.1f} s, {:.1f} s of CPU, {:.0f} MB".format(length_s, *costs[-1])
            )
        ratios = (long / short for short, long in zip(*costs, strict=True))
        print(
            "ten times the duration: {:.1f} x time, {:.1f} x CPU, {:.2f} x memory".format(*ratios)
        )

        with Pool(kafka, redis, folder / "many", allowed_paths=str(folder)) as pool:
            worker, step = pool.start_worker().ready(), jobs // 10
            for done in range(step, jobs + 1, step):
                numbers = range(done - step, done)
                pool.timed([Job(video_id=str(n), uri=uris[n % 3]) for n in numbers])
                print(f"after {done} jobs: {megabytes(worker, 'VmRSS'):.1f} MB", flush=True)


if __name__ == "__main__":
    typer.run(main)
