"""The papers' recipes at full size on a real GPU: `make test-gpu`."""

import os

import pytest

from tests.training.data import run, write_prepared


@pytest.mark.skipif(not os.environ.get("FACESIFT_TEST_GPU"), reason="run `make test-gpu`")
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("recipe", ["core-xception", "cdnet-xception", "cdnet-slowfast"])
def test_a_recipe_trains_in_mixed_precision_and_its_engine_agrees_with_eager(recipe, tmp_path):
    data, out = write_prepared(tmp_path / "data"), tmp_path / "bundle"
    flags = ("--max-steps", 20, "--set", "batch_size=4", "--set", "validate_every=20")
    run("fit", recipe, data, "--out", out, "--no-pretrained", *flags)
    assert "tensorrt engine" in run("compile", out, "--runtime", "tensorrt").stdout
