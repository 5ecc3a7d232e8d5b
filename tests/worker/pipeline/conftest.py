import pytest
import torch

from facesift.models.bundle import save_bundle
from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop, Manifest, Provenance
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests import clips


def small_bundle(folder, size):
    """Its scores mean nothing, but they change with every pixel of a crop."""
    torch.manual_seed(0)
    architecture = Architecture(
        backbone="tiny", crop=Crop(size=size), core=True, cdnet=CdNetSpec(motion=1)
    )
    provenance = Provenance(source="import")
    manifest = Manifest(
        format_version=2, name="small", architecture=architecture, provenance=provenance
    )
    return save_bundle(folder, manifest, Network(architecture)).path


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return small_bundle(tmp_path_factory.mktemp("model"), 64)


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    return small_bundle(tmp_path_factory.mktemp("model"), 32)


@pytest.fixture(scope="session")
def pipeline(model):
    return Pipeline(Settings(model=model, window_s=1.5))


@pytest.fixture(scope="session")
def interview(tmp_path_factory):
    """Two seconds of one person, two of another, then two of the first again."""
    first, second = clips.portrait("astronaut"), clips.portrait("hopper")
    return clips.write(tmp_path_factory.mktemp("clips") / "interview.mp4", first + second + first)
