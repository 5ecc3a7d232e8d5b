"""The papers' recipes from videos to verdicts, with their own backbones on very small crops."""

import json
import shutil

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from facesift.models.bundle import Bundle, save_bundle
from facesift.models.network import Network
from facesift.models.runtime import EngineError, Graph
from facesift.schemas.manifest import CdNetSpec, Manifest
from facesift.training import compiling
from facesift.training.recipes import TINY
from facesift.worker.cli import app as facesift
from tests import clips
from tests.benchmarks.tensorrt_graphs import build_engine, build_half
from tests.training.data import run, tinted

SMALL = ["architecture.crop.size=32", "batch_size=8", "workers=0", "balance=true"]
SMALL += ["class_weights=[1, 1]", "validate_every=1000", "schedule=cosine", "augmentation=none"]
SMALL += ["precision=fp32"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for label, change in (("real", np.copy), ("fake", tinted)):
        (folder / label).mkdir()
        for who in ("astronaut", "hopper"):
            clips.write(folder / label / f"{who}.mp4", list(map(change, clips.portrait(who))))
    return folder


@pytest.fixture(scope="module")
def data(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    run("prepare", source, "--out", folder, "--val", 0, "--test", 0)
    return folder


@pytest.fixture
def out(tmp_path):
    yield tmp_path / "bundle"
    # Checkpoints and engines of these backbones run to gigabytes.
    shutil.rmtree(tmp_path)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("recipe", "steps", "changes"),
    [
        ("core-xception", 12, []),
        ("cdnet-xception", 12, []),
        ("cdnet-slowfast", 8, ["architecture.frames=8", "architecture.cdnet.frequency=false"]),
    ],
)
def test_a_paper_recipe_overfits_compiles_and_serves(source, data, out, recipe, steps, changes):
    flags = [word for change in SMALL + changes for word in ("--set", change)]
    run("fit", recipe, data, "--out", out, "--no-pretrained", "--max-steps", steps, *flags)
    measured = run("evaluate", data, "--model", out, "--split", "train", "--json").stdout
    figures = json.loads(measured)["slices"][0]["figures"]
    assert figures["frame_auc"]["value"] == figures["frame_accuracy"]["value"] == 1

    # Exporting the larger two is slow: tests.benchmarks.tensorrt_graphs does that.
    exports = recipe == "core-xception"
    run("compile", out, "--onnx" if exports else "--no-onnx")
    assert any((out / "engines").glob("*.engine"))
    if exports:
        assert build_engine(out / "detector.onnx") > 0

    scanned = CliRunner().invoke(facesift, ["scan", str(source), "--model", str(out), "--json"])
    assert scanned.exit_code == 0, scanned.output
    verdicts = list(map(json.loads, scanned.stdout.splitlines()))
    assert [verdict["score"] > 0.5 for verdict in verdicts] == [True, True, False, False]
    assert {verdict["model"]["hash"] for verdict in verdicts} == {Bundle.open(out).hash}


def test_tensorrt_builds_the_default_model_in_fp16(tmp_path):
    assert build_half(Bundle.open().manifest.architecture, tmp_path) > 0


def test_a_motion_stream_compiles_to_a_file_of_its_own(tmp_path):
    moving = CdNetSpec(motion=12)
    architecture = TINY.architecture.model_copy(update={"cdnet": moving})
    manifest = Manifest(
        format_version=2,
        name="moving",
        version="1",
        architecture=architecture,
        provenance=Bundle.open().manifest.provenance,
    )
    save_bundle(tmp_path, manifest, Network(architecture))
    assert "engine (motion)" in run("compile", tmp_path).output
    assert build_engine(tmp_path / "motion.onnx") > 0


def test_an_onnx_file_takes_any_batch_and_one_that_differs_is_refused(tmp_path):
    class Brightness(torch.nn.Module):
        def __init__(self, gain):
            super().__init__()
            self.gain = gain

        def forward(self, pixels):
            return self.gain * pixels.float().mean(dim=(1, 2))

    compiling.export_onnx(Graph("", "", lambda: Brightness(1), (4, 4, 3)), tmp_path / "right.onnx")
    engine = compiling.onnx_engine(tmp_path / "right.onnx")
    assert [engine(np.ones((size, 4, 4, 3))).sum() for size in (1, 5)] == [3, 15]

    # The file is written from the first module, and compared with the second.
    modules = iter([Brightness(1), Brightness(2)])
    with pytest.raises(EngineError, match="differs from eager PyTorch"):
        compiling.export_onnx(Graph("", "", modules.__next__, (4, 4, 3)), tmp_path / "wrong.onnx")
    assert [file.name for file in tmp_path.iterdir()] == ["right.onnx"]


def test_slowfasts_convolutions_export_in_a_form_that_tensorrt_takes(tmp_path):
    class Convolution(torch.nn.Conv3d):
        def forward(self, pixels):
            return super().forward(pixels.float())

    layer = Convolution(3, 4, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False)
    compiling.export_onnx(Graph("", "", lambda: layer, (3, 2, 8, 8)), tmp_path / "conv.onnx")
    assert build_engine(tmp_path / "conv.onnx") > 0


def test_evaluate_and_calibrate_scan_a_labelled_folder(source, tiny, tmp_path):
    measured = json.loads(run("evaluate", source, "--model", tiny, "--json").stdout)
    assert measured["slices"][0]["figures"]["video_auc"]["value"] == 1
    rates = ("--fake-rate", 0.4, "--review-rate", 0.7)
    result = run("calibrate", source, "--model", tiny, "--out", tmp_path, *rates)
    assert "fitted on 2 real and 2 forged videos" in result.stdout
