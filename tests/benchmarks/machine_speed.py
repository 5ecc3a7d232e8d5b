"""What a whole machine gets through on 720p, in one process or in one for each core.

    python -m tests.benchmarks.machine_speed [--faces 4]

Only many decoders keep a GPU busy, so this is the benchmark for one. Run it on an idle machine.
"""

import argparse
import multiprocessing
import time
from functools import cache

import cv2
import torch

from facesift.worker.bench import hardware, measure
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests.benchmarks import footage, yardsticks

VIDEO_S, PLAIN_S = 60, 10
shared = {}


@cache
def models():
    pipeline = Pipeline(Settings())
    device = "cuda" if pipeline.runtime.name in ("cuda", "tensorrt") else "cpu"
    return pipeline, yardsticks.Plain(pipeline.bundle.network(), device)


def ours(path, files=1, nvdec=False):
    pipeline = models()[0]
    pipeline.settings = pipeline.settings.model_copy(update={"nvdec": nvdec})
    done = measure(pipeline, [str(path)] * files)
    assert not done.errors
    return done.video_s


def plain(path, threads):
    torch.set_num_threads(threads)
    models()[1](path, PLAIN_S)
    return PLAIN_S


def limit(path):
    yardsticks.limit(path)
    return VIDEO_S


def warm(barrier, short):
    shared["barrier"] = barrier
    ours(short)
    plain(short, 1)


def describe():
    pipeline = models()[0]
    return f"{hardware(pipeline)}; runtime `{pipeline.runtime.name}`"


def in_step(task):
    """The barrier gives each process one task, and starts them all at once."""
    shared["barrier"].wait()
    began = time.monotonic()
    return began, task[0](*task[1:]) if task else 0, time.monotonic()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, choices=(1, 4), default=1)
    faces, cores = parser.parse_args().faces, cv2.getNumberOfCPUs()
    short, path = (footage.video("720p", faces, s) for s in (footage.LOOP_S, VIDEO_S))
    software, nvdec, few = (ours, path), (ours, path, 1, True), max(cores // 4, 1)
    cases = {
        "One file": [software],
        "One file, NVDEC": [nvdec],
        "One file, Plain": [(plain, path, cores)],
        "One file, Limit": [(limit, path)],
        f"{cores} files in one process": [(ours, path, cores)],
        f"{cores} files in {few} processes": [(ours, path, cores // few)] * few,
        f"{cores} processes": [software] * cores,
        f"{cores} processes, NVDEC in {few}": [nvdec] * few + [software] * (cores - few),
        f"{cores} processes, NVDEC in all": [nvdec] * cores,
        f"{cores} processes, Plain": [(plain, path, 1)] * cores,
        f"{cores} processes, Limit": [(limit, path)] * cores,
    }
    context = multiprocessing.get_context("spawn")
    with context.Pool(cores, warm, (context.Barrier(cores), short)) as pool:
        print(pool.apply(describe), "\n\n| Case | Video-hours per hour |\n| --- | ---: |")
        for name, tasks in cases.items():
            idle = [None] * (cores - len(tasks))
            began, seconds, ended = zip(*pool.map(in_step, tasks + idle, 1), strict=True)
            print(f"| {name} | {sum(seconds) / (max(ended) - min(began)):.1f} |", flush=True)


if __name__ == "__main__":
    main()
