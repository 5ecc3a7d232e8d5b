import json

import pytest
import torch

from facesift.models.bundle import DEFAULT, MANIFEST, WEIGHTS, Bundle, BundleError, save_bundle
from facesift.models.network import Network
from facesift.models.weights import load_weights, save_weights
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop, Manifest, Provenance


@pytest.fixture
def saved(tmp_path):
    architecture = Architecture(backbone="tiny", crop=Crop(size=32), core=True, cdnet=CdNetSpec())
    provenance = Provenance(source="fit", steps=1)
    network = Network(architecture).eval()
    manifest = Manifest(name="test", architecture=architecture, provenance=provenance)
    return save_bundle(tmp_path, manifest, network), network


def edit(bundle, **fields):
    path = bundle.path / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_a_bundle_gives_back_its_network(saved):
    bundle, network = saved
    faces = torch.randint(256, (2, 3, 32, 32, 3), dtype=torch.uint8)
    assert torch.equal(Bundle.open(bundle.path).network()(faces), network(faces))


def test_a_bundle_of_format_1_keeps_its_hash(tmp_path):
    """The hash is in verdicts and in the state of open streams. This one is from release 0.2.0."""
    architecture = {"backbone": "tiny", "crop": {"size": 32}, "cdnet": {}}
    fields = {"name": "old", "architecture": architecture, "provenance": {"source": "import"}}
    fields["calibration"] = {"look_cost": 0.9}
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 1, **fields}))
    (tmp_path / WEIGHTS).write_bytes(b"")
    assert Bundle.open(tmp_path).hash == "25cda72c5b391b60"


def test_calibration_changes_the_model_but_not_its_engines(saved):
    before, _ = saved
    edit(before, calibration={"slope": 2})
    after = Bundle.open(before.path)
    assert after.hash != before.hash
    assert after.weights_hash == before.weights_hash


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format_version": 3}, "needs a newer facesift"),
        ({"provenance": {"source": "fit", "steps": 0}}, "never been trained"),
        ({"calibration": {"thresholds": {"review": 0.9, "fake": 0.5}}}, "above the fake threshold"),
    ],
)
def test_an_unusable_manifest_is_refused(saved, fields, message):
    edit(saved[0], **fields)
    with pytest.raises(BundleError, match=message):
        Bundle.open(saved[0].path)


def test_missing_weights_never_leave_a_layer_untrained(saved):
    path = saved[0].path / WEIGHTS
    save_weights(path, {k: v for k, v in load_weights(path).items() if "classifier" not in k})
    with pytest.raises(BundleError, match="classifier"):
        Bundle.open(path.parent).network()


def test_compact_weights_are_a_quarter_the_size_and_close(tmp_path):
    weights = {"large": torch.randn(256, 256) * torch.logspace(-4, 1, 256)[:, None]}
    save_weights(tmp_path / "w", weights, compact=True)
    error = (load_weights(tmp_path / "w")["large"] - weights["large"]).abs()
    assert (error <= weights["large"].abs().amax(dim=1, keepdim=True) / 250).all()
    assert (tmp_path / "w").stat().st_size < 256 * 256 * 1.05


def test_the_default_bundle_is_trained_calibrated_and_small():
    manifest = Bundle.open().manifest
    assert manifest.architecture.detectors == ("core", "cdnet")
    assert manifest.provenance.steps > manifest.provenance.parent.steps > 0
    assert manifest.calibration.fitted_on
    assert sum(f.stat().st_size for f in DEFAULT.parent.rglob("*.safetensors")) <= 24 * 2**20
