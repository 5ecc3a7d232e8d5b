"""`facesift-train prepare`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesift.training.data.layouts import Layout

if TYPE_CHECKING:
    from facesift.training.data.prepare import Options

Videos = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        file_okay=False,
        help="Where a CSV's paths start, or files are named after its video ids. "
        "Default: beside the CSV.",
    ),
]


def run_prepare(source: Path, out: Path, options: "Options") -> None:
    """Prepares a source, and prints what each split holds."""
    from facesift.training.data.prepare import prepare
    from facesift.training.prepared import FAKE, REAL
    from facesift.worker.cli.failures import load_settings
    from facesift.worker.pipeline import Pipeline

    entries = prepare(source, out, options, Pipeline(load_settings()))
    for split in ("train", "val", "test"):
        own = [entry for entry in entries if entry.split == split]
        files = Counter(entry.label for entry in own)
        faces = sum(len(track) for entry in own for track in entry.tracks)
        typer.echo(f"{split}: {files[REAL]} real and {files[FAKE]} fake files, {faces} faces")


def prepare(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="A published dataset, a folder with real/ and fake/, a folder of real faces, "
            "or a CSV of paths and labels.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the prepared data.")],
    layout: Annotated[Layout | None, typer.Option(help="Default: told from the source.")] = None,
    quality: Annotated[
        str, typer.Option(help="Of FaceForensics++ and DFD: raw, c23 or c40.")
    ] = "c23",
    videos: Videos = None,
    fps: Annotated[float, typer.Option(min=0.01, help="Frames sampled a second.")] = 3.0,
    frames: Annotated[int, typer.Option(min=1, help="The most frames kept of a video.")] = 270,
    val: Annotated[
        float,
        typer.Option(min=0, max=1, help="Share for validation, if the source has no such split."),
    ] = 0.1,
    test: Annotated[
        float,
        typer.Option(min=0, max=1, help="Share for testing, if the source has no such split."),
    ] = 0.1,
    allow_overlap: Annotated[
        bool,
        typer.Option(
            "--allow-overlap", help="Let a person cross splits, as Celeb-DF's own split does."
        ),
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Files read at once. Default: by the cores.")
    ] = None,
) -> None:
    """Finds and stores the faces of a dataset. Run it again to resume, or to take in new files."""
    from facesift.training.data.prepare import Options

    options = Options(layout, quality, videos, fps, frames, val, test, allow_overlap, jobs)
    run_prepare(source, out, options)
