"""The embedder's accuracy on Labeled Faces in the Wild, and its false matches by group.

    python -m tests.benchmarks.embedder lfw PICTURES PAIRS
    python -m tests.benchmarks.embedder groups PICTURES fairface_label_val.csv

Each line of PAIRS is two paths under PICTURES, then 1 for one person or 0 for two.
"""

import csv
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import typer
from scipy.stats import binomtest

from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests.benchmarks.footage import ADULTS

app = typer.Typer()


def cross_validated(cosines, same, folds=10):
    """Which pairs are judged rightly, each at the best threshold for the other folds."""
    right = (cosines >= np.linspace(0, 1, 201)[:, None]) == same
    fold = np.arange(len(same)) % folds
    return np.concatenate(
        [right[right[:, fold != k].mean(axis=1).argmax(), fold == k] for k in range(folds)]
    )


def share(outcomes):
    low, high = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
    return f"{outcomes.mean():.1%} ({low:.1%} to {high:.1%}) of {len(outcomes)}"


def embeddings(pipeline, pictures, names):
    """Each name with the vector of the face in its picture's middle, if any face is found."""
    for name in names:
        image = cv2.imread(str(pictures / name), cv2.IMREAD_COLOR_RGB)
        if faces := pipeline.finder.find(image):
            face = min(faces, key=lambda face: np.abs(face.landmarks - len(image) / 2).sum())
            yield name, pipeline.embedder.embed(image, face.box, face.landmarks)


def false_matches(vectors, who, threshold):
    table, who = np.array(list(vectors)), np.array(list(who))
    strangers = (table @ table.T)[who[:, None] < who]
    return f"{(strangers >= threshold).mean():.2%} of {len(strangers)} pairs"


@app.command()
def lfw(pictures: Path, pairs: Path):
    pipeline = Pipeline(Settings())
    rows = [line.split() for line in pairs.read_text().splitlines()]
    names = sorted({name for row in rows for name in row[:2]})
    vectors = dict(embeddings(pipeline, pictures, names))
    print(f"pictures with no face found, which match nobody: {len(names) - len(vectors)}")
    cosines = np.array(
        [vectors[a] @ vectors[b] if {a, b} <= vectors.keys() else -1 for a, b, _ in rows]
    )
    same, threshold = np.array([row[2] == "1" for row in rows]), pipeline.embedder.same_person
    print("accuracy, threshold cross-validated:", share(cross_validated(cosines, same)))
    print(f"accuracy at {threshold}:", share((cosines >= threshold) == same))
    print("  one person matched:", share(cosines[same] >= threshold))
    who = (Path(name).parent.name for name in vectors)
    print("  strangers matched:", false_matches(vectors.values(), who, threshold))


@app.command()
def groups(pictures: Path, labels: Path, faces: int = 200):
    """Takes every FairFace picture for a different person."""
    pipeline = Pipeline(Settings())
    with labels.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["age"] in ADULTS]
    for group in sorted({row["race"] for row in rows}):
        names = (row["file"] for row in rows if row["race"] == group)
        present = (name for name in names if (pictures / name).exists())
        vectors = dict(islice(embeddings(pipeline, pictures, present), faces))
        print(
            f"{group:<18}", false_matches(vectors.values(), vectors, pipeline.embedder.same_person)
        )


if __name__ == "__main__":
    app()
