import pytest

from tests.clips import portrait


@pytest.fixture(scope="session")
def frames():
    return portrait(seconds=3, size=(160, 120))
