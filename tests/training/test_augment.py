import numpy as np
import pytest
import torch
from numpy.random import default_rng

from facesift.models.network import Network
from facesift.training import augment, recipes, rfm
from tests.training.data import face

WHITE = np.full((100, 100, 3), 255, np.uint8)
# Each pixel's colour is its own place, so a crop's corners tell where it was cut.
PLACES = np.dstack([*np.indices((100, 100)), WHITE[..., 0]]).astype(np.uint8)


def draws(step, image, count=300):
    return [step(image, default_rng(seed)) for seed in range(count)]


def test_re_blacks_out_one_rectangle_four_times_in_five():
    holes = [out[..., 0] == 0 for out in draws(augment.random_erase, WHITE) if not out.all()]
    assert len(holes) / 300 == pytest.approx(0.8, abs=0.06)
    for hole in holes:
        height, width = hole.any(axis=1).sum(), hole.any(axis=0).sum()
        assert hole.sum() == height * width
        assert 0.018 <= hole.mean() <= 0.205
        assert 0.46 <= width / height <= 2.15
    assert WHITE.all()


def test_randcrop_keeps_the_papers_area_and_aspect():
    sides = np.array(
        [out[-1, -1, :2] - out[0, 0, :2] + 1 for out in draws(augment.random_crop, PLACES)], float
    )
    areas, aspects = sides.prod(axis=1) / 100**2, sides[:, 1] / sides[:, 0]
    assert areas.min() == pytest.approx(1 / 1.3, abs=0.015)
    assert areas.max() > 0.97
    assert (aspects.min(), aspects.max()) == pytest.approx((0.9, 1.1), abs=0.02)


def test_raaug_is_a_third_of_each():
    outs = draws(augment.raaug, PLACES)
    untouched = np.mean([np.array_equal(out, PLACES) for out in outs])
    erased = np.mean([not out[..., 2].all() for out in outs])
    assert (untouched, erased) == pytest.approx((1 / 3, 1 / 3), abs=0.07)


def test_dfdc_selim_greys_and_warps_as_often_as_the_original():
    outs = draws(augment.dfdc_selim, face(default_rng(0), False) // 3 + 110)
    grey = np.mean([not np.ptp(out, axis=2).any() for out in outs])
    bordered = np.mean([(out.max(axis=2) == 0).any() for out in outs])
    assert grey == pytest.approx(0.2, abs=0.06)
    # Half are warped, and most warps uncover a black border.
    assert 0.35 < bordered < 0.55


@pytest.mark.parametrize("name", augment.STEPS)
def test_the_frames_of_a_view_change_alike(name):
    clip = np.stack([face(default_rng(0), False)] * 3)
    views = [augment.view(clip, name, default_rng(seed)) for seed in range(12)]
    for view in views:
        assert (view.shape, view.dtype) == (clip.shape, np.uint8)
        assert (view == view[0]).all()
    assert (len({view.tobytes() for view in views}) == 1) == (name == "none")


def test_rfm_attention_is_the_logits_gradient():
    torch.manual_seed(0)
    network = Network(recipes.TINY.architecture).double()
    faces = torch.randint(256, (1, 3, 32, 32, 3), dtype=torch.uint8)
    attention = rfm.attention(network, faces)
    assert network.training
    assert all(parameter.grad is None for parameter in network.parameters())

    row, column = divmod(int(attention.argmax()), 32)
    nudged = faces.double().repeat(10, 1, 1, 1, 1)
    for index in range(9):
        nudged[index, index // 3, row, column, index % 3] += 1e-3
    sums = network.eval()(nudged).sum(dim=(1, 2))
    slope = (sums[:9] - sums[9]).abs().max().item() / 1e-3
    assert attention.max().item() == pytest.approx(slope, rel=1e-2)


def test_rfm_covers_the_three_most_attended_places():
    faces = torch.zeros(1, 1, 100, 100, 3, dtype=torch.uint8)
    attention = torch.zeros(1, 100, 100)
    for strength, corner in enumerate([(0, 0), (0, 99), (99, 0), (99, 99)], 1):
        attention[0][corner] = strength
    for seed in range(10):
        covered = rfm.erase(faces, attention, torch.tensor([seed]))[0, 0].any(dim=2)
        assert covered[::99, ::99].tolist() == [[False, True], [True, True]]
