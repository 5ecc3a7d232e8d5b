from types import SimpleNamespace

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL

from deploy.samples import LANDMARKS, picture
from facesift.models.bundle import WEIGHTS, Bundle
from facesift.models.motion import ZERO
from facesift.models.weights import load_weights
from facesift.schemas.manifest import Crop
from facesift.training import prepared
from facesift.training.synthesis import masks
from facesift.training.synthesis.bursts import Bursts
from facesift.training.synthesis.canvas import SIDE, TEMPLATE, align
from facesift.training.synthesis.cast import Cast
from facesift.training.synthesis.donors import likeness
from facesift.training.synthesis.forge import TRACES, Forger, Trace
from facesift.training.synthesis.objectives import cautious
from facesift.training.synthesis.pairs import Pairs
from facesift.training.synthesis.redraws import BOX, Autoencoder, Redraws
from tests.training.data import run, write_prepared

SMALL = ("--set", "architecture.blocks=2", "--set", "architecture.crop.size=56")
QUICK = ("--set", "batch_size=4", "--set", "workers=0", "--max-steps", 2, "--no-pretrained")
OFFLINE = ("--set", "autoencoder=false")


@pytest.fixture(scope="module")
def reals(tmp_path_factory):
    return write_prepared(tmp_path_factory.mktemp("reals") / "data", ["train"], [0, 0, 0])


@pytest.fixture(scope="module")
def autoencoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoencoder")
    torch.manual_seed(0)
    network = AutoencoderKL(
        block_out_channels=(8,), norm_num_groups=2, mid_block_add_attention=False
    )
    network.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def pairs(reals, autoencoder):
    faces = [face for track in prepared.load(reals) for face in track.faces]
    cast = Cast(faces)
    redraws = Redraws(cast, Autoencoder(autoencoder), count=4)
    return Pairs(cast, Crop(size=56, template=TEMPLATE), frames=3, views=2, seed=1, redraws=redraws)


def test_a_sample_depends_only_on_its_index(pairs):
    first, other, again = pairs[5], pairs[6], pairs[5]
    assert first["faces"].shape == (2, 2, 3, 56, 56, 3)
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["faces"], other["faces"])
    assert first["masks"][0].max() == 0 < first["masks"][1].max()


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.alter.__name__)
@pytest.mark.parametrize("seed", range(5))
def test_a_forgery_differs_from_its_twin_inside_the_mask_alone(pairs, trace, seed):
    face, donor = (align(each.read(), each.landmarks) for each in pairs.cast.portraits[:2])
    fake, mask = trace.forge(Forger(np.random.default_rng(seed), face, lambda: donor))
    change = np.abs(fake - face.pixels).max(axis=2)
    assert change[mask == 0].max(initial=0) < 0.01
    assert change[mask > 0.5].max() > 2
    if trace.region is masks.mouth:
        assert mask[: SIDE // 4].max() < 0.01


def test_a_redraw_depends_only_on_its_generator_and_leaves_the_surroundings_alone(pairs):
    fresh = Redraws(pairs.cast, pairs.redraws.autoencoder, pairs.redraws.count)
    for seed in range(8):
        (face, redrawn), (_, again) = (
            each.draw(np.random.default_rng(seed)) for each in (pairs.redraws, fresh)
        )
        assert np.array_equal(redrawn, again)
        change = np.abs(redrawn - face.pixels)
        assert change[BOX].mean() > 2 and change.sum() == change[BOX].sum()
        assert face.landmarks[0, 0] < face.landmarks[1, 0]


def test_without_an_autoencoder_no_forgery_is_redrawn(pairs):
    def drawn(source):
        return {TRACES[source[index]["labels"][1] - 1].alter for index in range(20)}

    plain = Pairs(pairs.cast, pairs.crop, frames=1, views=1, seed=1)
    assert Forger.redrawn in drawn(pairs) - drawn(plain)


def test_a_missing_autoencoder_is_named_with_the_way_out(reals, tmp_path):
    missing = ("--set", f"autoencoder={tmp_path}")
    result = run(
        "fit", "open-core", reals, "--out", tmp_path / "core", *SMALL, *QUICK, *missing, status=2
    )
    assert "set autoencoder" in " ".join(result.output.split())


def test_a_face_is_most_alike_itself_in_another_light():
    astronaut, hopper = (align(picture(who)[0], LANDMARKS[who]).pixels for who in LANDMARKS)
    dim = astronaut * np.linspace(0.4, 0.9, SIDE, dtype=np.float32)[:, None]
    own = likeness(astronaut)
    assert own @ likeness(dim) > 0.9 > 0.6 > own @ likeness(hopper)


def test_accusing_a_real_face_costs_more_than_missing_a_forgery():
    right, missed, accused = map(cautious, torch.tensor([[-4.0, 4], [-4, -4], [4, 4]]))
    assert right < missed < accused / 2


def test_a_face_turned_aside_is_drawn_less_often(pairs, monkeypatch):
    monkeypatch.setattr("facesift.training.synthesis.cast.SHARP_BIAS", 0)
    frontal = pairs.cast.portraits[0]
    landmarks = frontal.landmarks.copy()
    landmarks[2, 0] += (landmarks[1, 0] - landmarks[0, 0]) * 0.6
    turned = SimpleNamespace(landmarks=landmarks, read=frontal.read)
    chances = np.diff(Cast([frontal, turned] * 20).chances, prepend=0)
    assert 0 < chances[1::2].max() < chances[::2].max() / 4


def test_nothing_but_the_forgery_tells_a_pair_apart(pairs, monkeypatch):
    everywhere = np.ones((SIDE, SIDE), np.float32)
    monkeypatch.setattr(Trace, "forge", lambda _, forger: (forger.face.pixels, everywhere))
    for index in range(30):
        assert torch.equal(*pairs[index]["faces"])


def test_nothing_but_the_flicker_tells_two_bursts_apart(pairs, monkeypatch):
    monkeypatch.setattr("facesift.training.synthesis.bursts.mix", lambda base, *_: base)
    bursts = Bursts(pairs.cast.portraits, pairs.crop, takes=8, seed=1)
    for index in range(12):
        assert torch.equal(*bursts[index]["residues"])


def test_the_default_recipes_add_cdnet_and_leave_core_as_it_was(reals, autoencoder, tmp_path):
    core, both = tmp_path / "core", tmp_path / "both"
    redrawing, exact = ("--set", f"autoencoder={autoencoder}"), ("--set", "compact=false")
    run("fit", "open-core", reals, "--out", core, *SMALL, *QUICK, *redrawing)
    run("fit", "open-cdnet", reals, "--out", both, "--init", core, *QUICK, *exact, *redrawing)
    assert str(autoencoder.parent) not in (both / "manifest.json").read_text()
    faces = torch.randint(256, (1, 3, 56, 56, 3), dtype=torch.uint8)
    before, after = (Bundle.open(path).network()(faces) for path in (core, both))
    assert after.shape == (1, 3, 2)
    assert torch.equal(before[..., 0], after[..., 0])


def test_the_motion_stream_is_added_and_fine_tuned_around(reals, toy, tmp_path):
    core, both, moving, tuned = (tmp_path / name for name in ("core", "both", "moving", "tuned"))
    exact = ("--set", "compact=false")
    run("fit", "open-core", reals, "--out", core, *SMALL, *QUICK, *OFFLINE)
    run("fit", "open-cdnet", reals, "--out", both, "--init", core, *QUICK, *exact, *OFFLINE)
    run("fit", "open-motion", reals, "--out", moving, "--init", both, *QUICK, *exact)
    run("fit", "finetune", toy, "--out", tuned, "--init", moving, *QUICK)
    before, after, last = (load_weights(path / WEIGHTS) for path in (both, moving, tuned))
    added = after.keys() - before.keys()
    assert added and all(name.startswith("motion.") for name in added)
    assert all(torch.equal(before[name], after[name]) for name in before)
    assert all(torch.equal(after[name], last[name]) for name in added)
    assert [Bundle.open(path).manifest.format_version for path in (both, moving)] == [1, 2]


def test_a_burst_depends_only_on_its_index_and_its_forgery_flickers_under_the_mask(pairs):
    one, other = (Bursts(pairs.cast.portraits, pairs.crop, takes=6, seed=1) for _ in range(2))
    items = [one[index] for index in range(12)]
    assert all(torch.equal(items[11][name], each) for name, each in other[11].items())
    residues, masks = (torch.stack([item[name] for item in items]) for name in items[0])
    real, fake = (residues.float() - ZERO).abs().mean(dim=4).unbind(1)
    inside = masks[:, 1].repeat_interleave(4, 1).repeat_interleave(4, 2) > 0.5
    assert (fake - real)[inside].mean() > 3 * (fake - real)[~inside].mean().abs()


def test_labelled_forgeries_are_not_silently_ignored(toy, tmp_path):
    result = run("fit", "open-core", toy, "--out", tmp_path, *SMALL, *QUICK, status=2)
    assert "finetune" in result.output


@pytest.mark.parametrize("recipe", ["open-cdnet", "open-motion"])
def test_nothing_is_added_to_an_untrained_network(reals, tmp_path, recipe):
    assert "--init" in run("fit", recipe, reals, "--out", tmp_path, status=2).output
