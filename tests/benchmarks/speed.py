"""facesift beside the Plain, Papers and Limit yardsticks, on one file at a time.

    python -m tests.benchmarks.speed [--write]

`--write` puts the tables and the chart into docs/performance.md. Run it on an idle machine.
"""

import argparse
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from facesift.worker.bench import hardware, measure
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests.benchmarks import footage, speed_report, yardsticks

PLAIN_S, PAPERS_S, LIMIT_S = 3, 1, 60
"""The yardsticks are timed on this much of each video; their cost per second is steady."""
AS_SHOT = "latentsync_demo2_video.mp4"


def timed(action, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def compare(pipeline, plain, papers, name, faces, paths):
    """One row for each length of one video. Speeds are in seconds of video a second."""
    slow = {
        "plain": PLAIN_S / timed(partial(plain, paths[0], PLAIN_S)),
        "papers": PAPERS_S / timed(partial(papers, paths[0], PAPERS_S)) if faces else None,
    }
    for path in paths:
        runs = [measure(pipeline, [str(path)])]
        if short := runs[0].video_s < 30:
            runs += [measure(pipeline, [str(path)]) for _ in range(2)]
        ours = sorted(runs, key=lambda run: run.speed)[len(runs) // 2]
        limit_s = timed(partial(yardsticks.limit, path, LIMIT_S), 3 if short else 1)
        limit = min(LIMIT_S, ours.video_s) / limit_s
        row = {"name": name, "faces": faces, "ours": ours, "limit": limit, **slow}
        print(*speed_report.cells(row), sep="\t", file=sys.stderr)
        yield row


def whole_process(*arguments):
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    return timed(partial(run, [sys.executable, *map(str, arguments)]), repeats=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--sizes", nargs="+", choices=footage.SIZES, default=list(footage.SIZES))
    parser.add_argument("--seconds", nargs="+", type=int, default=[5, 60], help="Multiples of 5.")
    parser.add_argument(
        "--longest", type=int, default=600, help="Also run, for 720p with one face."
    )
    options = parser.parse_args()

    cases = []
    for size in options.sizes:
        for faces in (0, 1, 4):
            lengths = {*options.seconds, *[options.longest] * ((size, faces) == ("720p", 1))}
            cases.append((size, faces, [footage.video(size, faces, s) for s in sorted(lengths)]))
    cases.append(("1080p as shot", 1, [footage.clips_folder() / AS_SHOT]))

    pipeline, short = Pipeline(Settings()), footage.video("720p", 1, 5)
    device = "cuda" if pipeline.runtime.name in ("cuda", "tensorrt") else "cpu"
    plain, papers = yardsticks.Plain(pipeline.bundle.network(), device), yardsticks.Papers(device)
    # Nothing is timed on its first run.
    measure(pipeline, [str(short)])
    plain(short, 1)
    papers(short, 1)

    rows = [row for case in cases for row in compare(pipeline, plain, papers, *case)]
    start = {
        "ours": whole_process(Path(sys.executable).with_name("facesift"), "scan", short),
        "plain": whole_process("-m", yardsticks.__name__, short, pipeline.bundle.path, device),
    }
    machine = f"{hardware(pipeline)}; runtime `{pipeline.runtime.name}`"
    text = speed_report.markdown(rows, start, machine)
    print(text)
    if options.write:
        speed_report.write(rows, text)


if __name__ == "__main__":
    main()
