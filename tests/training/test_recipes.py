from pathlib import Path

import pytest

from facesift.training import recipes
from facesift.training.errors import TrainingError
from facesift.training.overrides import parse_flag

TOML = """# Für den Test
recipe = "cdnet-xception"
learning_rate = 1e-4
pretrained = 'C:\\weights\\xception.pth'
patience = "null"

[architecture.cdnet]
idm = false
"""


def flags(name, *changes):
    return recipes.choose(name, *map(parse_flag, changes))


def test_core_has_the_papers_settings():
    inside, across = recipes.choose("core-xception"), recipes.choose("core-xception-cross")
    assert (inside.augmentation, inside.alpha) == ("raaug", 2)
    assert (across.augmentation, across.alpha) == ("dfdc_selim", 100)
    for recipe in (inside, across):
        assert (recipe.learning_rate, recipe.weight_decay, recipe.schedule) == (2e-4, 0, "constant")
        assert (recipe.batch_size, recipe.epochs, recipe.patience) == (32, 30, 5)
        assert (recipe.class_weights, recipe.penalty) == ((4, 1), "cosine")
        assert (recipe.architecture.crop.size, recipe.architecture.crop.scale) == (299, 1.3)


def test_flags_are_typed_and_leave_the_other_fields_alone():
    recipe = flags(
        "core-xception",
        *("architecture.crop.size=64", "class_weights=[1, 2]", "version=2", "patience=null"),
        *("pretrained=false", "architecture.cdnet.dicm=false", "init=default"),
    )
    assert (recipe.architecture.crop.size, recipe.architecture.crop.scale) == (64, 1.3)
    assert (recipe.class_weights, recipe.version, recipe.patience) == ((1, 2), "2", None)
    assert (recipe.pretrained, recipe.init) == (False, "default")
    assert recipe.architecture.detectors == ("core", "cdnet")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_toml_file_from_any_editor_and_then_flags(tmp_path, encoding):
    (file := tmp_path / "mine.toml").write_text(TOML, encoding, newline="\r\n")
    recipe = flags(str(file), "learning_rate=3e-4")
    assert (recipe.learning_rate, recipe.patience) == (3e-4, None)
    assert recipe.pretrained == Path("C:\\weights\\xception.pth")
    assert (recipe.architecture.cdnet.idm, recipe.architecture.cdnet.dicm) == (False, True)


@pytest.mark.parametrize(
    ("name", "flag", "message"),
    [
        ("core", "alpha=1", "one of core-xception"),
        ("tiny", "alfa=1", "alfa: Extra inputs"),
        ("tiny", "alpha=0,5", "alpha: Input should be a valid number"),
        ("tiny", "alpha", "name=value"),
        ("tiny", "penalty=huber", "'cosine', 'l1' or 'l2'"),
        ("core-xception", "architecture.core=false", "needs CORE, CD-Net or both"),
    ],
)
def test_a_wrong_change_is_named(name, flag, message):
    with pytest.raises(TrainingError, match=message):
        flags(name, flag)


@pytest.mark.parametrize(
    ("text", "message"),
    [("alpha = 1", "must say what it changes"), (TOML.replace("'", '"'), "single quotes")],
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    (file := tmp_path / "mine.toml").write_text(text, "utf-8")
    with pytest.raises(TrainingError, match=message):
        recipes.choose(str(file))
