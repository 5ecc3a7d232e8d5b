"""`facesift-train calibrate`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from facesift.models.bundle import MANIFEST, WEIGHTS, Bundle, save_manifest
from facesift.training.cli.evaluate import Model, Verdicts, chosen_bundle
from facesift.training.cli.prepare import Videos
from facesift.training.errors import TrainingError
from facesift.training.prepared import FAKE


def _destination(bundle: Bundle, model: Path | None, out: Path | None) -> Path:
    if out is None:
        if model is None:
            raise TrainingError("pass --out for a calibrated copy, or --model to change a bundle")
        return model
    if (out / MANIFEST).exists() and Bundle.open(out).weights_hash != bundle.weights_hash:
        raise TrainingError(f"{out} holds another model; choose another --out")
    return out


def calibrate(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="Videos that the model was not trained on: a CSV of labels, a folder with real/ "
            "and fake/, or prepared data, whose val and test splits are used.",
        ),
    ],
    model: Model = None,
    out: Annotated[
        Path | None, typer.Option(help="Writes a calibrated copy here. Default: changes --model.")
    ] = None,
    fake_rate: Annotated[
        float, typer.Option(help="The share of real videos that may be called `fake`.")
    ] = 0.01,
    review_rate: Annotated[
        float, typer.Option(help="The share of real videos that may be `review` or `fake`.")
    ] = 0.1,
    verdicts: Verdicts = None,
    videos: Videos = None,
) -> None:
    """Fits the scores and both thresholds to your labelled videos."""
    from facesift.training.calibrate import calibrate
    from facesift.training.evaluation.verdicts import labelled_verdicts

    bundle = chosen_bundle(model)
    folder = _destination(bundle, model, out)
    items, found = zip(*labelled_verdicts(source, verdicts, videos, bundle.path), strict=True)
    for verdict in found:
        if verdict.model and verdict.score is not None and verdict.model.hash != bundle.hash:
            raise TrainingError(
                f"the verdict for {verdict.video_id!r} is from model {verdict.model.hash}, and "
                f"{bundle.path} is {bundle.hash}; pass that model, or leave out --verdicts"
            )
    forged = [item.label == FAKE for item in items]
    try:
        calibration = calibrate(found, forged, bundle.manifest, fake_rate, review_rate)
    except ValueError as error:
        raise TrainingError(str(error)) from error

    if not (folder / MANIFEST).exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.path / WEIGHTS, folder / WEIGHTS)
    save_manifest(folder, bundle.manifest.model_copy(update={"calibration": calibration}))
    thresholds = calibration.thresholds
    typer.echo(
        f"{folder}: review from {thresholds.review:.3f} and fake from {thresholds.fake:.3f}, "
        f"fitted on {calibration.fitted_on}"
    )
