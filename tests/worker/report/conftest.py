from functools import partial

import pytest

from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests.worker.report import cases


@pytest.fixture(scope="package")
def pipeline():
    return Pipeline(Settings(), keep_exhibits=True)


@pytest.fixture
def result(pipeline):
    return partial(cases.result, size=pipeline.bundle.manifest.architecture.crop.size)
