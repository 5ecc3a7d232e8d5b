"""The page in a real browser."""

import csv
import json
import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from facesift.schemas.verdict import Reason
from facesift.training.data.own import label_table
from facesift.training.prepared import FAKE, REAL
from facesift.worker.cli import app
from facesift.worker.report.page import Case, render, write_report
from facesift.worker.report.pictures import Illustrator
from tests import clips

AWKWARD = [
    "<img src=x onerror=document.title=1>.mp4",
    'a\'b" onclick="x</script><b>&amp;.mp4',
    "{{ 7*7 }} #1 100%.mp4",
    "=1+1",
    "-2;@x,\ny.mp4",
    "видео 顔 🎬.mp4",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page loads anything else or reports an error."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert faults == []


@pytest.fixture
def report(visit, pipeline, tmp_path):
    def write(*results):
        write_report(results, tmp_path / "report.html", pipeline.bundle, pipeline.runtime)
        return visit(tmp_path / "report.html")

    return write


def names(page):
    return page.locator("article:not([hidden]) .name").all_text_contents()


def mark(page, row, label):
    page.locator("article").nth(row).get_by_role("button", name=label).click()


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "decisions.csv")
    return folder / "decisions.csv"


def test_scan_reports_every_file(visit, tmp_path):
    videos, out = tmp_path / "videos", tmp_path / "report.html"
    videos.mkdir()
    clips.write(videos / "two.mp4", clips.tile(clips.portrait(), clips.portrait("hopper")))
    clips.write(videos / "cup.mp4", clips.scenery(seconds=1))
    clips.write(videos / "still.png", clips.portrait(seconds=0.1))
    (videos / "broken.mp4").write_text("not a video")
    run = CliRunner().invoke(app, ["scan", str(videos), "--json", "--report", str(out)])
    broken, *_, two = map(json.loads, run.stdout.splitlines())

    page = visit(out)
    assert names(page)[2:] == [str(videos / "cup.mp4"), str(videos / "broken.mp4")]
    still = page.locator("article", has_text="a still picture")
    assert (still.locator("figure").count(), still.locator(".timeline").count()) == (1, 0)
    first = page.locator("article", has_text="two.mp4")
    assert first.locator(".score").text_content() == f"{two['score']:.2f}"
    assert first.locator(".person:has(.timeline .seen):has(.heat)").count() == 2
    assert page.locator(".heat").first.evaluate("image => image.decode().then(() => true)")
    assert page.locator("article.error .why").text_content() == broken["error"]["message"]


def test_flagged_videos_come_first_and_open_and_can_be_filtered(report, result):
    page = report(
        result("Clear", [-4] * 3),
        result("cut short", reasons=[Reason.INCOMPLETE]),
        result("bad", [3] * 3),
        result("doubt", [1] * 3),
        result("worst", [6] * 3),
    )
    assert names(page) == ["worst", "bad", "doubt", "cut short", "Clear"]
    assert page.locator("details[open]").count() == 4
    assert "could not be read" in page.locator(".why").nth(3).text_content()
    page.get_by_role("button", name="Review 2").click()
    assert names(page) == ["doubt", "cut short"]
    page.get_by_role("button", name="All 5").click()
    page.fill("#search", "c")
    assert names(page) == ["cut short", "Clear"]


def test_the_timeline_shows_whose_face_was_forged_and_when(report, result):
    page = report(result("v.mp4", [-4] * 20, [-4] * 10 + [7] * 5 + [-4] * 5))
    suspect, other = page.locator(".person").all()
    assert suspect.locator("h3").inner_text().startswith("Person 1")
    line, span = (suspect.locator(part).bounding_box() for part in (".timeline", ".forged"))
    assert (span["x"] - line["x"]) / line["width"] == pytest.approx(0.5, abs=0.01)
    assert span["width"] / line["width"] == pytest.approx(0.25, abs=0.01)
    link = suspect.get_by_role("link", name="0:10–0:15")
    assert link.get_attribute("href").endswith("/v.mp4#t=10.0")
    assert (suspect.locator("figure").count(), other.locator("figure").count()) == (3, 1)
    assert other.locator(".forged").count() == 0


def test_names_and_metadata_stay_text(report, result):
    metadata = {name: name for name in AWKWARD}
    page = report(*(result(name, [6], metadata=metadata, policy=name) for name in AWKWARD))
    assert names(page) == AWKWARD
    assert json.loads(page.locator("pre").first.text_content()) == metadata
    assert page.locator("img:not(.heat), [onclick], [onerror]").count() == 0


def test_a_file_that_a_browser_would_run_is_not_linked(report, result):
    page = report(*(result(name, [6]) for name in ("a.html", "b.svg", "c", "d.MP4")))
    assert page.locator("article:has(a) .name").all_text_contents() == ["d.MP4"]


def test_decisions_survive_a_reload_and_reach_training(report, result, tmp_path):
    files = [tmp_path / name.replace("/", "") for name in AWKWARD]
    for file in files:
        file.touch()
    page = report(*(result(str(file), [-4]) for file in files))
    assert page.is_disabled("#save")
    for row in range(len(files)):
        mark(page, row, "Fake")
    mark(page, 1, "Real")
    mark(page, 2, "Fake")
    page.reload()
    downloads = tmp_path / "downloads"
    rows = [(item.path, item.label) for item in label_table(save(page, downloads), downloads)]
    assert rows == [(files[0], FAKE), (files[1], REAL), *((file, FAKE) for file in files[3:])]


def test_a_video_id_cannot_become_a_formula(visit, result, tmp_path):
    (tmp_path / "page.html").write_bytes(render([Case(result("=1+1", [6])[0], [])]))
    page = visit(tmp_path / "page.html")
    mark(page, 0, "Fake")
    table = save(page, tmp_path)
    with table.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["path", "label"], ["./=1+1", "fake"]]
    (tmp_path / "=1+1.mp4").touch()
    assert [item.path.name for item in label_table(table, tmp_path)] == ["=1+1.mp4"]


def test_five_hundred_flagged_videos(visit, pipeline, result, tmp_path):
    verdict, exhibits = result("v", [6] * 5)
    case = Case(verdict, Illustrator(pipeline.bundle, pipeline.runtime).pictures(verdict, exhibits))
    copies = [verdict.model_copy(update={"video_id": f"{n}.mp4"}) for n in range(500)]
    out = tmp_path / "report.html"
    out.write_bytes(render(replace(case, verdict=copy) for copy in copies))
    assert out.stat().st_size < 20e6
    page = visit(out)
    assert page.locator("figure").count() == 1500
    mark(page, 499, "Fake")
    assert page.inner_text("#marked") == "1"
    page.fill("#search", "321")
    assert names(page) == ["321.mp4"]
