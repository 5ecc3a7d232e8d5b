"""Parity on a real GPU: `make test-gpu`. That sets FACESIFT_TEST_GPU, and nothing may then skip."""

import os

import numpy as np
import pytest

from facesift.models import mtcnn
from facesift.models.bundle import Bundle
from facesift.models.identity import embedder_graph
from facesift.models.runtime import detector_graph, motion_graph, open_runtime, parity
from facesift.worker.scan import scan
from facesift.worker.settings import Settings
from tests import clips

pytestmark = [
    pytest.mark.skipif(not os.environ.get("FACESIFT_TEST_GPU"), reason="run `make test-gpu`"),
    pytest.mark.parametrize("runtime", ["cuda", "tensorrt"]),
    pytest.mark.timeout(1800),
]
GRAPHS = {
    "pnet": lambda: mtcnn.P_NET,
    "rnet": lambda: mtcnn.R_NET,
    "onet": lambda: mtcnn.O_NET,
    "embedder": lambda: embedder_graph("default", None)[1],
    "detector": lambda: detector_graph(Bundle.open()),
    "motion": lambda: motion_graph(Bundle.open()),
}


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("engines")


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    frames = clips.tile(clips.portrait("astronaut", 4), clips.portrait("hopper", 4))
    return clips.write(tmp_path_factory.mktemp("clips") / "two.mp4", frames)


@pytest.mark.parametrize("name", GRAPHS)
def test_an_engine_agrees_with_eager_when_built_and_when_reloaded(runtime, name, cache):
    graph = GRAPHS[name]()
    rows = parity.probe(graph, graph.gpu_batch + 1)
    for _ in range(2):
        engine = open_runtime(runtime, cache).load(graph)
        parity.check(graph, engine, parity.reference(graph))
        np.testing.assert_array_equal(engine(rows)[-2:], engine(rows[-2:]))


def test_scores_are_within_0_02_of_eager_whatever_else_is_in_flight(runtime, video, cache):
    (eager,) = scan(video, Settings(runtime="eager"))
    first, *others = scan([video] * 8, Settings(runtime=runtime, cache_dir=cache))
    assert first.model.runtime == runtime
    assert others == [first] * 7
    expected = [person.score for person in eager.people]
    assert [person.score for person in first.people] == pytest.approx(expected, abs=0.02)
