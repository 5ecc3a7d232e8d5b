import socket

import pytest

from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests import clips
from tests.delivery.desk import Desk
from tests.delivery.videos import write_videos


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return write_videos(tmp_path_factory.mktemp("videos"))


@pytest.fixture(scope="session")
def segments(videos):
    """long.mp4 as four MPEG-TS segments."""
    return clips.split(videos / "long.mp4")


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """Under its default policy, a face that is examined throughout is `clear` with any weights."""
    policies = {"default": {"review": 1, "fake": 1}, "harsh": {"review": 0, "fake": 0}}
    allowed = str(tmp_path_factory.getbasetemp())
    return Pipeline(Settings(_env_file=None, policies=policies, allowed_paths=allowed, window_s=1))


@pytest.fixture
def desk(pipeline):
    return Desk(pipeline)


@pytest.fixture
def deaf():
    """The address of a port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
