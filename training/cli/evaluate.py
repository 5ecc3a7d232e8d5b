"""`facesift-train evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from facesift.models.bundle import Bundle
from facesift.training import prepared
from facesift.training.cli.prepare import Videos
from facesift.training.errors import TrainingError
from facesift.worker.cli.failures import load_settings

if TYPE_CHECKING:
    from facesift.training.evaluation.report import Scored

Model = Annotated[
    Path | None, typer.Option(help="The bundle's folder. Default: the default model.")
]
Verdicts = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        dir_okay=False,
        help="Saved verdicts for a CSV's videos, one JSON a line. Default: scan the videos now.",
    ),
]


class Part(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"
    ALL = "all"


def chosen_bundle(model: Path | None) -> Bundle:
    """The bundle that `facesift scan` would use."""
    return Bundle.open(model or load_settings().model)


def _from_prepared(
    data: list[Path], model: Path | None, split: Part, baseline: Path | None, out: Path | None
) -> tuple[str, list["Scored"]]:
    from facesift.training.evaluation import frames, plots

    bundle = chosen_bundle(model)
    tracks = [t for folder in data for t in prepared.load(folder, prepared.SPLITS.get(split))]
    if not tracks:
        raise TrainingError(f"the {split} split is empty; choose another with --split")
    videos = frames.score_prepared(bundle, tracks, Bundle.open(baseline) if baseline else None)
    if out and len(tracks) > 1:
        shown = tracks[:: len(tracks) // plots.TSNE_POINTS + 1]
        plots.plot_tsne(frames.representations(bundle, shown), shown, out / "tsne.png")
    return f"{bundle.manifest.name} {bundle.hash}", videos


def _from_verdicts(
    sources: list[Path], model: Path | None, file: Path | None, folder: Path | None
) -> tuple[str, list["Scored"]]:
    from facesift.training.evaluation.verdicts import as_scored, labelled_verdicts

    pairs = [pair for each in sources for pair in labelled_verdicts(each, file, folder, model)]
    models = {f"{v.model.name} {v.model.hash}" for _, v in pairs if v.model and v.score is not None}
    if len(models) > 1:
        raise TrainingError(f"{file} mixes the verdicts of {' and '.join(sorted(models))}")
    return "".join(models), [as_scored(*pair) for pair in pairs]


def evaluate(
    data: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            help="Prepared data, for the papers' metrics. Or a CSV of labels, or a folder with "
            "real/ and fake/, to measure the verdicts that serving gives.",
        ),
    ],
    model: Model = None,
    split: Annotated[Part, typer.Option(help="Of prepared data.")] = Part.TEST,
    baseline: Annotated[
        Path | None, typer.Option(help="With prepared data: the bundle that CR compares with.")
    ] = None,
    verdicts: Verdicts = None,
    videos: Videos = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for report.json, roc.png and tsne.png.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Prints JSON, not tables.")] = False,
) -> None:
    """Measures a model, by set and method, with intervals."""
    from facesift.training.evaluation.report import measure
    from facesift.training.evaluation.tables import tables

    if out:
        out.mkdir(parents=True, exist_ok=True)
    are_prepared = [(each / prepared.HEADER).is_file() for each in data]
    if all(are_prepared) and not verdicts:
        name, scored = _from_prepared(data, model, split, baseline, out)
    elif baseline or any(are_prepared):
        raise TrainingError("--baseline needs prepared data, which goes with no other source")
    else:
        name, scored = _from_verdicts(data, model, verdicts, videos)
    report = measure(name, scored)
    if out:
        from facesift.training.evaluation.plots import plot_roc

        (out / "report.json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
        plot_roc(scored, out / "roc.png")
    if as_json:
        typer.echo(report.model_dump_json())
    else:
        Console(width=None if Console().is_terminal else 160).print(*tables(report), sep="\n")
