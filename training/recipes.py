"""The recipes that `fit` knows by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from facesift.models.bundle import Bundle
from facesift.schemas.manifest import Architecture, CdNetSpec, Crop
from facesift.training.errors import TrainingError
from facesift.training.overrides import override, parse_file
from facesift.training.recipe import Recipe
from facesift.training.supervised import Supervised
from facesift.training.synthesis import recipes as synthesis

CORE = Supervised(
    name="core-xception",
    architecture=Architecture(backbone="xception", crop=Crop(size=299), core=True),
    augmentation="raaug",
    alpha=2,
    class_weights=(4, 1),
    balance=False,
    patience=5,
)
CORE_CROSS = override(
    CORE, {"name": "core-xception-cross", "augmentation": "dfdc_selim", "alpha": 100}
)
CDNET = Supervised(
    name="cdnet-xception",
    architecture=Architecture(backbone="xception", crop=Crop(size=299), cdnet=CdNetSpec()),
    augmentation="randcrop",
    batch_size=16,
    patience=5,
)
# Twelve frames give the slow pathway the three that a DICM joins.
SLOWFAST = Architecture(
    backbone="slowfast-r101",
    frames=12,
    crop=Crop(size=224),
    mean=(0.45, 0.45, 0.45),
    std=(0.225, 0.225, 0.225),
    cdnet=CdNetSpec(),
)
CDNET_SLOWFAST = override(CDNET, {"name": "cdnet-slowfast", "architecture": SLOWFAST})
TINY = Supervised(
    name="tiny",
    architecture=Architecture(backbone="tiny", crop=Crop(size=32), core=True, cdnet=CdNetSpec()),
    pretrained=False,
    batch_size=8,
    steps=40,
    learning_rate=3e-3,
    precision="fp32",
    workers=0,
)

RECIPES: dict[str, Recipe] = {
    recipe.name: recipe
    for recipe in (CORE, CORE_CROSS, CDNET, CDNET_SLOWFAST, TINY, *synthesis.RECIPES)
}
FINETUNE = "finetune"


def finetune(init: str | Path) -> Recipe:
    """A short, gentle run from a bundle, in whatever architecture it has."""
    manifest = Bundle.open(None if init == "default" else Path(init)).manifest
    return Supervised(
        name=f"{manifest.name}-finetuned",
        architecture=manifest.architecture,
        pretrained=False,
        init="default" if init == "default" else Path(init),
        augmentation="dfdc_selim",
        alpha=1,
        first_stage=0,
        batch_size=8,
        steps=400,
        learning_rate=2e-5,
        warmup_steps=20,
        schedule="cosine",
        clip_norm=1,
        validate_every=50,
        checkpoint_every=50,
        patience=4,
    )


def choose(name: str, *changes: Mapping[str, Any]) -> Recipe:
    """The recipe of that name, or of a TOML file with a `recipe` key, after `changes`."""
    if name.lower().endswith(".toml"):
        fields = parse_file(Path(name))
        if "recipe" not in fields:
            raise TrainingError(f'{name} must say what it changes, as recipe = "core-xception"')
        name, changes = str(fields.pop("recipe")), (fields, *changes)
    if name == FINETUNE:
        inits = [str(change["init"]) for change in changes if "init" in change]
        return override(finetune(inits[-1] if inits else "default"), *changes)
    if name not in RECIPES:
        known = ", ".join([*RECIPES, FINETUNE])
        raise TrainingError(f"unknown recipe {name!r}; choose a .toml file, or one of {known}")
    return override(RECIPES[name], *changes)
