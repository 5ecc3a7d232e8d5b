"""Other projects' checkpoints, as detectors and as backbones."""

import os

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from facesift.models.backbones import create_backbone
from facesift.models.backbones.slowfast import SlowFast
from facesift.models.bundle import Bundle
from tests.training.data import run


@pytest.fixture(scope="module")
def xception():
    torch.manual_seed(0)
    model = timm.create_model("legacy_xception", num_classes=2)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        model(torch.randn(4, 3, 48, 48))
    return model.eval()


def as_core(weights):
    metrics = {"acc": np.float64(0.9), "auc": np.float32(0.99), "epoch": 3}
    return {"model": weights, "optimizer": {"state": {}}, **metrics}


def as_deepfakebench(weights):
    weights = {**weights, "adjust_channel.0.weight": torch.ones(1)}
    return {f"module.backbone.{k.replace('fc.', 'last_linear.1.')}": v for k, v in weights.items()}


@pytest.mark.parametrize(
    ("layout", "size", "aligned"), [(as_core, 299, False), (as_deepfakebench, 256, True)]
)
@torch.no_grad()
def test_an_imported_model_scores_as_the_original(xception, tmp_path, layout, size, aligned):
    torch.save(layout(xception.state_dict()), tmp_path / "best.pth")
    run("import", tmp_path / "best.pth", "--out", tmp_path / "bundle")
    bundle = Bundle.open(tmp_path / "bundle")
    crop = bundle.manifest.architecture.crop
    assert (crop.size, crop.template is not None) == (size, aligned)
    faces = torch.randint(256, (3, 48, 48, 3))
    real, fake = xception((faces.permute(0, 3, 1, 2) / 255 - 0.5) / 0.5).T
    assert (fake - real).std() > 1e-3
    torch.testing.assert_close(
        bundle.network()(faces[None])[0, :, 0], fake - real, atol=1e-4, rtol=0
    )


def test_pickled_code_is_not_run(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": {}, "auc": Code()}, tmp_path / "best.pth")
    result = run("import", tmp_path / "best.pth", "--out", tmp_path / "bundle", status=2)
    assert "pickled code is never run" in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"fc.weight": torch.ones(1000, 1)}, "no forgery detector"),
        ({"fc.weight": torch.ones(2, 2048)}, "has no"),
        ({"conv1.weight": torch.ones(32, 12, 3, 3)}, "not [32, 3, 3, 3]"),
        ({"backbone.map.weight": torch.ones(1)}, "also holds map.weight"),
        ([1], "no named weights"),
    ],
)
def test_other_networks_are_refused(tmp_path, weights, message):
    torch.save(weights, tmp_path / "best.pth")
    result = run("import", tmp_path / "best.pth", "--out", tmp_path / "bundle", status=2)
    assert message in result.stderr
    assert not (tmp_path / "bundle").exists()


@torch.no_grad()
def test_xception_loads_the_original_imagenet_files_layout(xception, tmp_path):
    weights = {k: v.squeeze() if "pointwise" in k else v for k, v in xception.state_dict().items()}
    torch.save(weights, tmp_path / "xception.pth", _use_new_zipfile_serialization=False)
    backbone, images = (
        create_backbone("xception", tmp_path / "xception.pth").eval(),
        torch.randn(2, 3, 48, 48),
    )
    assert torch.equal(backbone(images[None])[0], xception.forward_features(images))


@torch.no_grad()
def test_a_backbone_loads_by_name_and_from_a_hub_folder(tmp_path):
    published = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    save_file(published.state_dict(), tmp_path / "model.safetensors")
    images = torch.randn(2, 3, 64, 64)
    for source in (True, tmp_path):
        maps = create_backbone("resnet18", source).eval()(images[None])[0]
        assert torch.equal(maps, published.forward_features(images))


def test_a_wrong_backbone_file_is_refused_rather_than_skipped(toy, tmp_path):
    save_file({"other.weight": torch.ones(1)}, file := tmp_path / "other.safetensors")
    flags = ("--set", "architecture.backbone=resnet18", "--pretrained", file)
    assert (
        "has no conv1.weight" in run("fit", "tiny", toy, "--out", tmp_path, *flags, status=2).stderr
    )


def test_slowfast_has_the_tensors_of_pytorchvideos_r101():
    with torch.device("meta"):
        model = SlowFast(False)
        maps = model(torch.empty(1, 32, 3, 224, 224))
    assert maps.shape == (1, 8, 2304, 7, 7)
    # PyTorchVideo's count, less its classifier for 400 actions.
    assert sum(p.numel() for p in model.parameters()) == 62_826_968 - 2305 * 400
    shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    assert shapes["blocks.0.multipathway_fusion.conv_fast_to_slow.weight"] == [16, 8, 5, 1, 1]
    deepest = "blocks.3.multipathway_blocks.0.res_blocks.22.branch2.conv_a.weight"
    assert shapes[deepest] == [256, 1024, 3, 1, 1]
