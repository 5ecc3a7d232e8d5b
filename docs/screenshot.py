"""Remakes docs/report.png from public-domain portraits: `python -m docs.screenshot`."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from deploy.demo import FPS, SIZE, forged, save
from deploy.samples import film, picture
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.page import write_report
from facesift.worker.scan import scan_files
from facesift.worker.settings import Settings

OUT = Path(__file__).absolute().with_name("report.png")
WIDTH, HEIGHT = 1150, 748


def film_samples() -> None:
    """An interview in which one of two faces is forged for four seconds, and two genuine clips."""
    (astronaut, box), hopper = picture("astronaut"), picture("hopper")
    half, count = (SIZE[0] // 2, SIZE[1]), 12 * FPS
    left = film(astronaut, box, count, half, FPS, face=0.25)
    spliced = slice(5 * FPS, 9 * FPS)
    left[spliced] = film(forged("astronaut"), box, count, half, FPS, face=0.25)[spliced]
    right = film(*hopper, count, half, FPS, face=0.35)
    save(Path("interview.mp4"), [np.hstack(pair) for pair in zip(left, right, strict=True)])
    save(Path("astronaut.mp4"), film(astronaut, box, 3 * FPS, SIZE, FPS, face=0.25))
    save(Path("admiral.mp4"), film(*hopper, 3 * FPS, SIZE, FPS, face=0.35))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        film_samples()
        report = Path(folder, "report.html")
        pipeline = Pipeline(Settings(), keep_exhibits=True)
        results = scan_files(pipeline, sorted(path.name for path in Path().glob("*.mp4")))
        write_report(results, report, pipeline.bundle, pipeline.runtime)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
            page.goto(report.as_uri())
            page.screenshot(path=OUT)


if __name__ == "__main__":
    main()
