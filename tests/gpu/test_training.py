"""The papers' recipes at full size on a real GPU: `make test-gpu`."""

import os

import pytest

from facesift.models.bundle import Bundle
from facesift.models.runtime import detector_graph, open_runtime, parity
from tests.training.data import run, write_prepared

pytestmark = [
    pytest.mark.skipif(not os.environ.get("FACESIFT_TEST_GPU"), reason="run `make test-gpu`"),
    pytest.mark.timeout(1800),
]


@pytest.fixture(scope="module", params=["core-xception", "cdnet-xception", "cdnet-slowfast"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    data, out = write_prepared(folder / "data"), folder / "bundle"
    flags = ("--max-steps", 20, "--set", "batch_size=4", "--set", "validate_every=20")
    run("fit", request.param, data, "--out", out, "--no-pretrained", *flags)
    return out


def test_a_recipe_trains_in_mixed_precision_and_its_cuda_engine_agrees_with_eager(trained):
    graph = detector_graph(Bundle.open(trained))
    parity.check(graph, open_runtime("cuda", trained).load(graph), parity.reference(graph))


def test_a_recipe_compiles_for_tensorrt(trained):
    assert "tensorrt engine" in run("compile", trained, "--runtime", "tensorrt").stdout
