import hashlib

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from facesift.models.identity import DEFAULT, DEFAULT_WEIGHTS
from facesift.models.identity_net import load_embedder
from facesift.training import prepared
from facesift.training.cli import app
from facesift.training.errors import TrainingError
from facesift.training.identity import teacher
from facesift.training.identity.student import centre, whitening
from tests import clips


def dlib_tensor(layer, values):
    sizes = b"\x03" + len(values).to_bytes(3, "little") + b"\x01\x01" * 3
    return layer + b"\x01\x02" + sizes + values.detach().numpy().tobytes()


@pytest.fixture
def dlib_file(tmp_path, monkeypatch):
    """The default embedder in dlib's format, each convolution followed by an affine layer."""
    network, parts = load_embedder("default", DEFAULT_WEIGHTS), []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            scale = torch.linspace(0.5, 2, layer.out_channels)
            weight, bias = layer.weight / scale.view(-1, 1, 1, 1), (layer.bias - 0.25) / scale
            parts.append(dlib_tensor(b"\x05con_4", torch.cat([weight.flatten(), bias])))
            parts.append(dlib_tensor(b"\x07affine_", torch.cat([scale, scale * 0 + 0.25])))
    parts.append(dlib_tensor(b"\x04fc_2\x01\x80\x02\x00\x01", network.head.weight.T.flatten()))
    path = tmp_path / teacher.FILE_NAME
    path.write_bytes(b"".join(parts))
    monkeypatch.setattr(teacher, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


def test_the_teacher_is_read_with_its_affine_layers_folded_in(dlib_file):
    expected = load_embedder("default", DEFAULT_WEIGHTS).state_dict()
    expected["head.bias"].zero_()
    torch.testing.assert_close(teacher.load_teacher(dlib_file).state_dict(), expected)


def test_any_other_file_is_refused(tmp_path):
    (tmp_path / "other.dat").write_bytes(b"\x05con_4")
    with pytest.raises(TrainingError, match="is not dlib's"):
        teacher.load_teacher(tmp_path / "other.dat")


def test_whitening_shrinks_strong_directions_and_spares_empty_ones():
    # Variances 6, 2/3 and 0, whose mean is 20/9.
    vectors = torch.tensor([[3.0, 0, 0], [-3, 0, 0], [0, 1, 0], [0, -1, 0]])
    expected = (3 * (torch.tensor([6, 2 / 3, 0]) + 20 / 9)).rsqrt().diag()
    torch.testing.assert_close(whitening(vectors), expected)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    pictures, folder = tmp_path_factory.mktemp("pictures"), tmp_path_factory.mktemp("data")
    for who in ("astronaut", "hopper"):
        clips.write(pictures / f"{who}.png", clips.portrait(who, 0.1))
    run("prepare", pictures, "--out", folder, "--val", 0, "--test", 0)
    return folder


def test_centred_on_two_faces_their_vectors_point_opposite_ways(data):
    network = load_embedder("default", DEFAULT_WEIGHTS)
    faces = [track.faces[0] for track in prepared.load(data)]
    centre(network, faces)
    crops = torch.from_numpy(np.stack([face.crop(DEFAULT.crop) for face in faces]))
    assert torch.cosine_similarity(*(network(crops) + network(crops.flip(2))), dim=0) < -0.99


def test_distil_trains_the_early_layers_and_writes_a_small_file(data, dlib_file, tmp_path):
    out = tmp_path / "new.safetensors"
    run("distil", data, "--teacher", dlib_file, "--out", out, "--steps", 1)
    student, before = load_embedder("default", out), load_embedder("default", DEFAULT_WEIGHTS)
    assert out.stat().st_size < 5.7 * 2**20
    assert not torch.allclose(student.stem.weight, before.stem.weight, atol=1e-6)
    torch.testing.assert_close(student.blocks[-1].state_dict(), before.blocks[-1].state_dict())
