"""`facesift-train fit`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from facesift.training.cli.prepare import Videos, run_prepare
from facesift.training.errors import TrainingError
from facesift.training.prepared import HEADER

Data = Annotated[list[Path], typer.Argument(exists=True, help="Prepared data.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Changes a field of the recipe."),
]


def _prepared(source: Path, out: Path, videos: Path | None) -> Path:
    if (source / HEADER).is_file():
        return source
    if "TORCHELASTIC_RUN_ID" in os.environ:
        raise TrainingError(f"under torchrun, run `facesift-train prepare` on {source} first")
    from facesift.training.data.prepare import Options

    run_prepare(source, out, Options(videos=videos))
    return out


def fit(
    recipe: Annotated[
        str,
        typer.Argument(help="A recipe's name, such as finetune or core-xception, or a TOML file."),
    ],
    data: Annotated[
        list[Path],
        typer.Argument(exists=True, help="Prepared data, or any source that `prepare` reads."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the bundle and its checkpoint.")],
    init: Annotated[
        str | None, typer.Option(metavar="BUNDLE", help="Starts from a bundle, or from `default`.")
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Shortens the run.")] = None,
    pretrained: Annotated[
        Path | None, typer.Option(exists=True, help="A file or folder with the backbone's weights.")
    ] = None,
    no_pretrained: Annotated[
        bool, typer.Option("--no-pretrained", help="Starts the backbone from random weights.")
    ] = False,
    changes: Changes = None,
    videos: Videos = None,
) -> None:
    """Trains a model and writes its bundle. Run it again to resume."""
    from facesift.training import distributed, recipes
    from facesift.training.fit import fit
    from facesift.training.overrides import parse_flag

    flags: list[dict[str, Any]] = [parse_flag(change) for change in changes or []]
    if init:
        flags.append({"init": init})
    if pretrained or no_pretrained:
        flags.append({"pretrained": pretrained or False})
    chosen = recipes.choose(recipe, *flags)
    folders = [
        _prepared(source, out / f"data{number or ''}", videos) for number, source in enumerate(data)
    ]
    outcome = fit(chosen, folders, out, max_steps)
    if distributed.rank() == 0:
        facts = [f"{outcome.steps} steps"]
        if outcome.best_auc is not None:
            facts.append(f"best validation frame AUC {outcome.best_auc:.3f}")
        if outcome.busy is not None:
            facts.append(f"the loader kept the step {outcome.busy:.0%} busy")
        typer.echo(f"{out}: {'; '.join(facts)}")
        typer.echo("Set its thresholds with `facesift-train calibrate` before you act on verdicts.")
