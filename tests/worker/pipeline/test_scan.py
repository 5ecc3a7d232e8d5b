import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from facesift.schemas.verdict import Decision, Verdict
from facesift.worker.cli import app
from facesift.worker.scan import list_files, scan
from tests import clips

# Records what a process imports and which sockets Python opens in it, or in any fork of it.
WATCHED = """
import atexit, os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        os.write(2, b"NETWORK\\n")
        raise OSError("no network")
sys.addaudithook(watch)
atexit.register(lambda: print(*(n for n, m in sys.modules.items() if m), file=sys.stderr))
from facesift.worker.cli import app
app()
"""


def watched(*arguments):
    # OpenVINO keeps quiet by itself where CI is set.
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return set(result.stderr.split())


def facesift(*arguments, **environment):
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment)


def test_a_bad_file_gets_an_error_and_the_rest_go_on(model, interview, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "empty").mkdir()
    paths = ["./missing.mp4", "text.mp4", "empty", str(interview)]
    result = facesift("scan", "--json", "--model", model, *paths)
    verdicts = [Verdict.model_validate_json(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert [verdict.video_id for verdict in verdicts] == paths
    assert [v.error and v.error.code for v in verdicts] == [
        "not_found",
        "unreadable",
        "not_found",
        None,
    ]
    assert verdicts[3:] == list(scan(interview, model=model))


def test_an_unforeseen_failure_costs_one_file(model, interview, monkeypatch):
    monkeypatch.setattr("facesift.worker.scoring.crop_matrix", None)
    verdicts = scan([interview, "missing.mp4"], model=model)
    assert [verdict.error.code for verdict in verdicts] == ["internal", "not_found"]


def test_folders_are_searched_for_all_but_what_is_plainly_not_video(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "loop").symlink_to(tmp_path)
    for name in ("b.MOV", "upload-7", "inner/a.ts", "labels.csv", ".DS_Store"):
        (tmp_path / name).touch()
    expected = [str(tmp_path / name) for name in ("b.MOV", "inner/a.ts", "upload-7", "labels.csv")]
    assert list_files([tmp_path, tmp_path / "labels.csv"]) == expected


def test_any_file_name_stays_text(model, interview, tmp_path):
    shutil.copy(interview, os.fsencode(tmp_path) + b"/[red]\x1b[2J\xff\xc3\xa9.mp4")
    result = facesift("scan", "--model", model, tmp_path)
    assert result.exit_code == 0
    assert "/[red]\\x1b[2J\\xffé.mp4" in result.stdout


@pytest.mark.parametrize("command", ["scan", "bench"])
@pytest.mark.parametrize(
    ("environment", "named"),
    [
        ({"FACESIFT_MODEL": "nowhere"}, "nowhere is not a model bundle"),
        ({"FACESIFT_RUNTIME": "fast"}, "FACESIFT_RUNTIME"),
        ({"FACESIFT_CACHE_DIR": f"{__file__}/cache"}, "FACESIFT_CACHE_DIR"),
    ],
)
def test_a_wrong_setting_gives_one_line(model, interview, command, environment, named):
    result = facesift(command, interview, **{"FACESIFT_MODEL": str(model), **environment})
    assert (result.exit_code, result.stdout) == (2, "")
    assert named in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_warm_scan_imports_no_torch_and_opens_no_connection(pipeline, model, interview):
    pipeline.load()
    if pipeline.runtime.name != "openvino":
        pytest.skip("the GPU runtimes are built on torch")
    seen = watched("scan", "--model", model, interview)
    assert "openvino" in seen
    assert not seen & {"torch", "openvino_telemetry", "NETWORK"}


def test_help_imports_nothing_heavy():
    assert not watched("--help") & {"torch", "numpy", "cv2", "openvino", "av", "kafka"}


def test_the_default_model_scores_a_face_alike_compiled_and_eager(interview, monkeypatch):
    (compiled,) = scan(interview)
    monkeypatch.setenv("FACESIFT_RUNTIME", "eager")
    (eager,) = scan(interview)
    assert compiled.model.runtime != eager.model.runtime == "eager"
    assert compiled.decision not in (Decision.ERROR, Decision.NO_FACE)
    expected = [person.score for person in eager.people]
    assert [person.score for person in compiled.people] == pytest.approx(expected, abs=0.02)


def test_bench_accounts_for_the_video_and_each_stage(model, tmp_path):
    path = clips.write(tmp_path / "a.mp4", clips.portrait(seconds=3, fps=30), 30)
    figures = json.loads(facesift("bench", "--json", "--model", model, path, path).stdout)
    assert (figures["files"], figures["video_s"]) == (2, 6)
    assert figures["speed"] == pytest.approx(6 / figures["wall_s"])
    assert min(figures["stage_ms"].values()) > 0
