"""`facesift-train distil`."""

from pathlib import Path
from typing import Annotated

import typer


def distil(
    data: Annotated[Path, typer.Argument(help="Prepared faces of many different people.")],
    teacher: Annotated[
        Path,
        typer.Option(exists=True, dir_okay=False, help="dlib_face_recognition_resnet_model_v1.dat"),
    ],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The safetensors file to write.")],
    faces: Annotated[int, typer.Option(min=2, help="The most faces to learn from.")] = 12_000,
    steps: Annotated[int, typer.Option(min=1)] = 600,
    seed: int = 0,
) -> None:
    """Makes the face embedder that tells people apart, from dlib's recogniser."""
    import numpy as np

    from facesift.models.weights import save_weights
    from facesift.training.errors import TrainingError
    from facesift.training.identity.student import train_student
    from facesift.training.identity.teacher import load_teacher
    from facesift.training.prepared import REAL, load

    found = [track.faces[0] for track in load(data, "train") if track.label == REAL]
    if len(found) < 2:
        raise TrainingError(f"{data} has fewer than two real faces in its training split")
    out.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    chosen = [found[index] for index in rng.permutation(len(found))[:faces]]
    student = train_student(load_teacher(teacher), chosen, steps, rng)
    save_weights(out, student.state_dict(), compact=True)
    typer.echo(f"Wrote {out}, from {len(chosen)} faces. Use it with FACESIFT_EMBEDDER_WEIGHTS.")
