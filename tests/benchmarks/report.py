"""The time to write a large report, its size, and how fast Chromium shows it.

    python -m tests.benchmarks.report FOLDER [--videos 500]

The folder is scanned once and its results are repeated. Every video is flagged, which is the
worst case: a flagged video has the most faces, and its row starts open.
"""

import shutil
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import typer
from playwright.sync_api import sync_playwright

from facesift.schemas.manifest import Thresholds
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.page import write_report
from facesift.worker.scan import list_files, scan_files
from facesift.worker.settings import Settings

PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def timed(name, action):
    start = time.perf_counter()
    action()
    print(f"{name:<10}{time.perf_counter() - start:>7.2f} s")


def main(folder: Path, videos: int = 500):
    settings = Settings(policies={"default": Thresholds(review=0)})
    pipeline = Pipeline(settings, keep_exhibits=True)
    results = list(scan_files(pipeline, list_files([folder])))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        out = Path(scratch, "report.html")

        def write(count):
            write_report(islice(cycle(results), count), out, pipeline.bundle, pipeline.runtime)

        write(1)  # Compiles the engine.
        timed("write", lambda: write(videos))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        timed("open", lambda: (page.goto(out.as_uri()), page.evaluate(PAINTED)))
        timed("search", lambda: (page.fill("#search", "a"), page.evaluate(PAINTED)))
        faces = page.locator("figure").count()
        print(f"{videos} videos, {faces} faces, {out.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    typer.run(main)
