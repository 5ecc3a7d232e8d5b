import hashlib

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from facesift.models.identity import DEFAULT, DEFAULT_WEIGHTS
from facesift.models.identity_net import FaceResNet, load_embedder
from facesift.training import prepared
from facesift.training.cli import app
from facesift.training.errors import TrainingError
from facesift.training.identity import teacher
from facesift.training.identity.student import whitening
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


def test_distil_writes_a_small_embedder_that_parts_the_faces(tmp_path, dlib_file):
    pictures, data, out = tmp_path / "pictures", tmp_path / "data", tmp_path / "new.safetensors"
    pictures.mkdir()
    for who in ("astronaut", "hopper"):
        cv2.imwrite(str(pictures / f"{who}.png"), clips.portrait(who, 0.1)[0][..., ::-1])
    for command in (
        ["prepare", pictures, "--out", data, "--val", 0, "--test", 0],
        ["distil", data, "--teacher", dlib_file, "--out", out, "--steps", 1],
    ):
        result = CliRunner().invoke(app, list(map(str, command)))
        assert result.exit_code == 0, result.output

    student, before = load_embedder("default", out), load_embedder("default", DEFAULT_WEIGHTS)
    assert isinstance(student, FaceResNet)
    assert out.stat().st_size < 5.7 * 2**20
    assert not torch.equal(student.stem.weight, before.stem.weight)
    crops = np.stack([track.faces[0].crop(DEFAULT.crop) for track in prepared.load(data)])
    # Centred on two faces, their vectors point opposite ways.
    assert torch.cosine_similarity(*student(torch.from_numpy(crops)), dim=0) < -0.8
