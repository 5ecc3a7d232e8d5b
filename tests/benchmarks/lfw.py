"""The embedder's accuracy on pairs from Labeled Faces in the Wild.

    python -m tests.benchmarks.lfw PICTURES PAIRS

Each line of PAIRS is two paths under PICTURES, then 1 for one person or 0 for two.
"""

from pathlib import Path

import cv2
import numpy as np
import typer
from scipy.stats import binomtest

from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings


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


def main(pictures: Path, pairs: Path):
    pipeline = Pipeline(Settings())
    embedder = pipeline.embedder

    def embed(name):
        image = cv2.imread(str(pictures / name), cv2.IMREAD_COLOR_RGB)
        faces = pipeline.finder.find(image)
        if not faces:
            print(f"no face in {name}: it matches nobody")
            return None
        # The named person is the one in the middle.
        face = min(faces, key=lambda face: np.abs(face.landmarks - len(image) / 2).sum())
        return embedder.embed(image, face.box, face.landmarks)

    rows = [line.split() for line in pairs.read_text().splitlines()]
    names = sorted({name for row in rows for name in row[:2]})
    vectors = {name: vector for name in names if (vector := embed(name)) is not None}
    cosines = np.array(
        [vectors[a] @ vectors[b] if {a, b} <= vectors.keys() else -1 for a, b, _ in rows]
    )
    same = np.array([row[2] == "1" for row in rows])
    matched = cosines >= embedder.same_person
    print("accuracy, threshold cross-validated:", share(cross_validated(cosines, same)))
    print(f"accuracy at the shipped threshold of {embedder.same_person}:", share(matched == same))
    print("  one person matched:", share(matched[same]))

    who = np.array([Path(name).parent.name for name in vectors])
    table = np.array(list(vectors.values()))
    strangers = (table @ table.T)[who[:, None] < who]
    print(f"  two people matched: {(strangers >= embedder.same_person).mean():.3%}", end=" ")
    print(f"of all {len(strangers)} pairs of different people")


if __name__ == "__main__":
    typer.run(main)
