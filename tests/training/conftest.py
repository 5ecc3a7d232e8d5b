import pytest

from tests.training.data import run, write_prepared


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Prepared data with two real and two fake videos in each split."""
    return write_prepared(tmp_path_factory.mktemp("toy") / "data")


@pytest.fixture(scope="session")
def tiny(toy, tmp_path_factory):
    """A bundle that has learnt the toy data."""
    out = tmp_path_factory.mktemp("tiny")
    run("fit", "tiny", toy, "--out", out)
    return out
