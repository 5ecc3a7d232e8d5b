"""`facesift-train compile` and `import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facesift.models.bundle import Bundle


def compile_bundle(
    model: Annotated[Path, typer.Argument(help="The bundle's folder.")],
    runtime: Annotated[
        Literal["auto", "tensorrt", "openvino"],
        typer.Option(help="`auto` is the one that serving would choose on this machine."),
    ] = "auto",
    onnx: Annotated[bool, typer.Option(help="Writes ONNX files too.")] = True,
) -> None:
    """Builds the bundle's engines for this machine, and checks them against eager PyTorch."""
    from facesift.models.runtime import bundle_graphs
    from facesift.training import compiling

    for graph in bundle_graphs(Bundle.open(model)):
        name, error = compiling.compile_engine(graph, runtime)
        typer.echo(
            f"{model}: {name} engine ({graph.name}), logits within {error:.2g} of eager PyTorch"
        )
        if onnx:
            error = compiling.export_onnx(graph, path := model / f"{graph.name}.onnx")
            typer.echo(f"{path}: logits within {error:.2g} of eager PyTorch")


def import_bundle(
    checkpoint: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="From the CORE repository, or DeepfakeBench's CORE or Xception.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
    name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    licence: Annotated[str, typer.Option(help="The weights' terms, recorded in the bundle.")] = "",
) -> None:
    """Makes a bundle of another project's checkpoint, without running any code in it."""
    from facesift.training.importing import import_checkpoint

    bundle = import_checkpoint(checkpoint, out, name or checkpoint.stem, licence)
    typer.echo(f"{out}: {bundle.manifest.provenance.data}")
    typer.echo("Set its thresholds with `facesift-train calibrate` before you act on verdicts.")
