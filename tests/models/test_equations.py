"""The papers' equations, against loops over scalars in NumPy, SciPy's DCT and worked examples."""

import math

import numpy as np
import pytest
import torch
from scipy.fft import dctn, idctn
from scipy.special import softmax

from facesift.models.cdnet import CdNet
from facesift.models.core import Core, fake_logit
from facesift.models.dicm import Dicm
from facesift.models.frequency import HighPass
from facesift.models.idm import Idm
from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def randomised(module):
    """Several layers start at zero, which would hide any mistake behind them."""
    for parameter in module.parameters():
        parameter.normal_(0, 0.5)
    return module.double().eval()


def pointwise(layer, maps):
    """A 1x1 convolution of [channels, height, width]."""
    out = np.einsum("oc,chw->ohw", layer.weight.numpy()[:, :, 0, 0], maps)
    return out if layer.bias is None else out + layer.bias.numpy()[:, None, None]


def equation_1(half, frames):
    return sum(pointwise(half.down, frame) for frame in frames)


def equation_2(half, communal):
    pooled = communal.mean(axis=(1, 2))
    rows = (half.attend.weight.numpy() @ pooled + half.attend.bias.numpy()).reshape(3, -1)
    return np.array(
        [
            [math.exp(row[c]) / sum(math.exp(other[c]) for other in rows) for c in range(len(row))]
            for row in rows
        ]
    )


def equation_3(half, frames, communal):
    attention = equation_2(half, communal)
    return [
        pointwise(half.up, communal * share[:, None, None]) + frame
        for share, frame in zip(attention, frames, strict=True)
    ]


def test_cdnet_equations_1_to_3_in_one_domain():
    dicm = randomised(Dicm(8, reduction=2, frames=3, frequency=False))
    clips = torch.randn(2, 3, 8, 4, 5).double()
    communal, (refined,) = dicm.rgb.communal(clips), dicm(clips)
    for index, frames in enumerate(clips.numpy()):
        expected = equation_1(dicm.rgb, frames)
        np.testing.assert_allclose(communal[index], expected)
        attention = dicm.rgb.attention(communal)[index]
        np.testing.assert_allclose(attention, equation_2(dicm.rgb, expected))
        np.testing.assert_allclose(refined[index], equation_3(dicm.rgb, frames, expected))


def test_frequency_is_merged_into_rgb_but_not_the_reverse():
    dicm = randomised(Dicm(8, reduction=2, frames=3, frequency=True))
    rgb, high = torch.randn(2, 1, 3, 8, 4, 5).double()
    new_rgb, new_high = dicm(rgb, high)
    rgb, high = rgb[0].numpy(), high[0].numpy()
    communal = equation_1(dicm.frequency, high)
    merged = pointwise(dicm.merge, np.concatenate([equation_1(dicm.rgb, rgb), communal]))
    np.testing.assert_allclose(new_high[0], equation_3(dicm.frequency, high, communal))
    np.testing.assert_allclose(new_rgb[0], equation_3(dicm.rgb, rgb, merged))


def test_cdnet_equation_4_is_the_head_without_the_idm():
    spec = CdNetSpec(idm=False)
    network = Network(Architecture(backbone="tiny", crop=Crop(size=16), cdnet=spec)).eval()
    faces = torch.randint(256, (1, 3, 16, 16, 3))
    x = network.cdnet.represent(network.normalise(faces))[0].numpy()
    head = network.cdnet.head
    expected = softmax(x @ head.weight.numpy().T + head.bias.numpy(), axis=1)[:, 1]
    np.testing.assert_allclose(network(faces)[0, :, 0].sigmoid(), expected, rtol=1e-5)


def test_cdnet_equation_5_is_the_idm_before_its_second_stage():
    idm = Idm(2, tau=10).eval()
    idm.centres.copy_(torch.tensor([[2.0, 0], [0, 5]]))
    # (3, 4) has cosines 0.6 and 0.8 with the axes.
    fake = idm(torch.tensor([[3.0, 4]])).softmax(dim=1)[0, 1]
    assert fake == pytest.approx(math.exp(8) / (math.exp(6) + math.exp(8)))


def test_cdnet_equations_6_and_7():
    idm = randomised(Idm(6, tau=4))
    first, norm, _, last = idm.bias
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    embeddings = torch.randn(5, 6).double()
    size = np.linalg.norm
    for x, logits in zip(embeddings.numpy(), idm(embeddings).numpy(), strict=True):
        hidden = first.weight.numpy() @ x + first.bias.numpy()
        hidden = (hidden - norm.running_mean.numpy()) / np.sqrt(norm.running_var.numpy() + norm.eps)
        hidden = np.maximum(hidden * norm.weight.numpy() + norm.bias.numpy(), 0)
        biases = (last.weight.numpy() @ hidden).reshape(2, 6)
        for w, b, logit in zip(idm.centres.numpy(), biases, logits, strict=True):
            assert logit == pytest.approx(4 * (w + b) @ x / size(w + b) / size(x))
            t_norm, t_bias = w @ x / size(w) / size(x), b @ x / size(b) / size(x)
            alpha, epsilon = size(w) / size(w + b), -size(b) / size(w + b) * t_bias
            assert logit == pytest.approx(4 * (alpha * t_norm - epsilon))


@pytest.mark.parametrize("size", [16, 299])
def test_the_frequency_stream_sees_f3_nets_high_band(size):
    image = torch.randn(3, size, size)
    high = np.add.outer(np.arange(size), np.arange(size)) >= size // 2
    spectrum = dctn(image.numpy(), axes=(1, 2), norm="ortho") * high
    expected = idctn(spectrum, axes=(1, 2), norm="ortho")
    np.testing.assert_allclose(HighPass(size)(image), expected, atol=1e-4)


def test_core_scores_with_a_softmax_of_average_pooled_features():
    core = randomised(Core(torch.nn.Identity(), channels=4))
    maps = torch.randn(1, 1, 4, 3, 3).double()
    weight, bias = core.classifier.weight.numpy(), core.classifier.bias.numpy()
    expected = softmax(weight @ maps[0, 0].numpy().mean(axis=(1, 2)) + bias)[1]
    assert fake_logit(core(maps)).sigmoid().item() == pytest.approx(expected)
    assert core.activation_map(maps).mean().sigmoid().item() == pytest.approx(expected)


@pytest.mark.parametrize("dicm", [False, True])
@pytest.mark.parametrize("frequency", [False, True])
def test_only_a_dicm_lets_frames_see_each_other(dicm, frequency):
    spec = CdNetSpec(dicm=dicm, frequency=frequency)
    network = randomised(Network(Architecture(backbone="tiny", crop=Crop(size=16), cdnet=spec)))
    assert isinstance(network.cdnet, CdNet)
    assert len(network.cdnet.dicms) == 3 * dicm
    assert (network.cdnet.frequency is not None) == frequency
    faces = torch.randint(256, (2, 3, 16, 16, 3))
    changed = faces.clone()
    changed[0, 2] = 0
    before, after = (network.cdnet.represent(network.normalise(f)) for f in (faces, changed))
    assert torch.equal(before[0, 0], after[0, 0]) != dicm
    assert torch.equal(before[1], after[1])
