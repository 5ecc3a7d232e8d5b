import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from facesift.models.bundle import WEIGHTS, Bundle, BundleError
from facesift.models.network import Network
from facesift.training import fit as fitting
from facesift.training import prepared, recipes
from facesift.training.fit import fit
from facesift.training.synthesis.canvas import TEMPLATE
from facesift.training.trainer import Trainer, rate_factor
from tests.training.data import run, write_prepared


def tiny_recipe(**changes):
    return recipes.choose("tiny", changes)


def weights(folder):
    return load_file(folder / WEIGHTS)


def curve(folder, name):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return [event.value for event in events.Scalars(name)]


def interrupt_at(monkeypatch, stop):
    step = Trainer.step

    def interrupted(self, batch):
        if self.position.step == stop:
            raise KeyboardInterrupt
        return step(self, batch)

    monkeypatch.setattr(Trainer, "step", interrupted)


def test_fit_learns_and_records_its_curves_and_provenance(tiny):
    losses = curve(tiny, "loss")
    assert len(losses) == 40
    assert sum(losses[-5:]) < sum(losses[:5]) / 3
    assert curve(tiny, "validation_auc")[-1] == 1
    provenance = Bundle.open(tiny).manifest.provenance
    assert (provenance.steps, provenance.recipe["alpha"]) == (40, 2)
    assert provenance.data == "8 real faces of toy; 8 fake faces of toy"


@pytest.mark.parametrize(
    "changes",
    [
        {"ema": 0.9, "schedule": "cosine", "warmup_steps": 2, "augmentation": "dfdc_selim"},
        {"augmentation": "rfm", "precision": "bf16", "clip_norm": 1},
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(toy, tmp_path, monkeypatch, changes):
    recipe = tiny_recipe(steps=8, checkpoint_every=3, validate_every=100, **changes)
    fit(recipe, [toy], tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 5)
        fit(recipe, [toy], tmp_path / "resumed")
    assert Bundle.open(tmp_path / "resumed").manifest.provenance.steps == 3
    fit(recipe.model_copy(update={"workers": 1}), [toy], tmp_path / "resumed")
    assert Bundle.open(tmp_path / "resumed").hash == Bundle.open(tmp_path / "whole").hash
    assert curve(tmp_path / "resumed", "loss") == curve(tmp_path / "whole", "loss")


def test_two_processes_match_one_on_the_same_batch(toy, tmp_path):
    # Adam turns rounding in a gradient near zero into a whole step; at a low rate that stays small.
    flags = ["--set", "steps=6", "--set", "class_weights=[4, 1]", "--set", "learning_rate=1e-5"]
    run("fit", "tiny", toy, "--out", tmp_path / "one", *flags)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "facesift.training.cli", "fit", "tiny", toy, "--out", tmp_path / "two"]
    done = subprocess.run([*torchrun, *command, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("6 steps") == 1
    for name in ("core", "consistency", "cdnet", "validation_auc"):
        assert curve(tmp_path / "two", name) == pytest.approx(curve(tmp_path / "one", name), 1e-3)
    one, two = (torch.load(tmp_path / name / "checkpoint.pt")["trainer"] for name in ("one", "two"))
    torch.testing.assert_close(two["objective"], one["objective"], atol=1e-4, rtol=0)
    # Adam's first moments are the running means of every gradient.
    first, second = (
        torch.cat([state["exp_avg"].flatten() for state in each["optimiser"]["state"].values()])
        for each in (one, two)
    )
    assert (first - second).norm() < 5e-3 * first.norm()


def test_the_idm_stays_frozen_through_the_first_stage(toy):
    recipe = tiny_recipe(steps=4, weight_decay=0.1)
    network = Network(recipe.architecture)
    trainer = Trainer(recipe, recipe.objective(network), torch.device("cpu"))
    moved = []
    for batch in fitting.batches(trainer, prepared.load(toy, "train")):
        before = [parameter.clone() for parameter in network.cdnet.head.parameters()]
        trainer.step(batch)
        now = network.cdnet.head.parameters()
        centres, *bias = (not torch.equal(a, b) for a, b in zip(before, now, strict=True))
        moved.append((centres, any(bias)))
    assert moved == [(True, False), (True, False), (True, True), (True, True)]


def test_early_stopping_keeps_the_best_weights_and_never_reads_the_test_split(
    toy, tmp_path, monkeypatch
):
    aucs = iter([0.6, 0.9, 0.7, 0.8, 1.0])

    def validate(trainer, tracks):
        assert {track.split for track in tracks} == {"val"}
        return next(aucs)

    monkeypatch.setattr(fitting, "validate", validate)
    recipe = tiny_recipe(validate_every=2, patience=2, first_stage=0)
    outcome = fit(recipe, [toy], tmp_path)
    assert (outcome.steps, outcome.best_auc) == (8, 0.9)
    assert Bundle.open(tmp_path).manifest.provenance.steps == 4
    assert fit(recipe, [toy], tmp_path).steps == 8


def test_the_rate_warms_up_and_then_decays():
    recipe = tiny_recipe(warmup_steps=2, schedule="cosine")
    factors = [rate_factor(recipe, step, 6) for step in range(6)]
    assert factors == pytest.approx([0.5, 1, 1, 0.8536, 0.5, 0.1464], abs=1e-4)


def test_finetune_takes_any_bundles_architecture_and_chains_its_provenance(toy, tiny, tmp_path):
    run("fit", "finetune", toy, "--init", tiny, "--out", tmp_path, "--max-steps", 2)
    provenance = Bundle.open(tmp_path).manifest.provenance
    assert (provenance.steps, provenance.parent.steps) == (42, 40)
    assert str(tiny.parent) not in json.dumps(provenance.recipe)
    name = "core.classifier.weight"
    assert 0 < (weights(tmp_path)[name] - weights(tiny)[name]).abs().max() < 1e-4


def test_init_leaves_the_layers_that_it_lacks_fresh(toy, tmp_path):
    fit(tiny_recipe(steps=1, seed=1, architecture={"cdnet": "null"}), [toy], tmp_path / "core")
    fit(tiny_recipe(steps=1, init=tmp_path / "core", learning_rate=1e-6), [toy], tmp_path / "both")
    core, both = weights(tmp_path / "core"), weights(tmp_path / "both")
    name = "core.classifier.weight"
    torch.testing.assert_close(both[name], core[name], atol=2e-6, rtol=0)
    assert "cdnet.head.centres" in both.keys() - core.keys()


def test_real_faces_alone_are_forged_by_synthesis_and_served_on_its_crop(tmp_path):
    data = write_prepared(tmp_path / "data", splits=["train"], labels=[0] * 10)
    result = run("fit", "tiny", data, "--out", tmp_path / "out", "--max-steps", 1)
    assert "synthesised" in result.stderr
    assert Bundle.open(tmp_path / "out").manifest.architecture.crop.template == TEMPLATE
    dataset = recipes.TINY.dataset(prepared.load(data))
    assert {int(dataset[index]["label"]) for index in range(6)} == {0, 1}


def test_no_bundle_comes_from_a_run_without_a_step(toy, tmp_path, monkeypatch):
    run("fit", "tiny", toy, "--out", tmp_path, "--max-steps", 0, status=2)
    run("fit", "tiny", toy, "--out", tmp_path, "--set", "steps=0", status=2)
    interrupt_at(monkeypatch, 0)
    with pytest.raises(KeyboardInterrupt):
        fit(recipes.TINY, [toy], tmp_path)
    with pytest.raises(BundleError):
        Bundle.open(tmp_path)


def test_a_diverging_run_stops_before_it_is_saved(toy, tmp_path):
    result = run("fit", "tiny", toy, "--out", tmp_path, "--set", "alpha=inf", status=2)
    assert "at step 1" in result.stderr
    assert not (tmp_path / WEIGHTS).exists()


def test_another_run_is_never_overwritten_or_continued(toy, tiny, tmp_path):
    before = Bundle.open(tiny).hash
    assert (
        "another alpha"
        in run("fit", "tiny", toy, "--out", tiny, "--set", "alpha=1", status=2).stderr
    )
    other = write_prepared(tmp_path / "other", faces=3)
    assert "another training data" in run("fit", "tiny", other, "--out", tiny, status=2).stderr
    (tmp_path / "manifest.json").touch()
    assert "already holds a bundle" in run("fit", "tiny", toy, "--out", tmp_path, status=2).stderr
    assert Bundle.open(tiny).hash == before


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (prepared.HEADER, '{"format_version": 2}', "format version 2"),
        ("train0", "", "train0 is damaged"),
    ],
)
def test_unusable_prepared_data_is_named(tmp_path, file, content, message):
    data = write_prepared(tmp_path / "data", splits=["train"])
    (data / file).write_text(content)
    assert message in run("fit", "tiny", data, "--out", tmp_path / "out", status=2).stderr
