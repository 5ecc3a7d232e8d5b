"""Compares the default runtime with eager FP32, through the whole pipeline.

python -m tests.benchmarks.agreement           scores on clips/, which must agree within 0.02
python -m tests.benchmarks.agreement --auc     AUCs on forgeries/, within 0.01 of no skimming
"""

import argparse
import csv

from sklearn.metrics import roc_auc_score

from facesift.worker.scan import scan
from facesift.worker.settings import Settings
from tests.benchmarks import footage


def both(paths, **eager):
    return list(scan(paths)), list(scan(paths, Settings(runtime="eager", **eager)))


def scores(verdict):
    """Every score that a verdict gives for a person."""
    return [
        score or 0.0
        for person in verdict.people
        for score in (person.score, *person.scores.model_dump(exclude_none=True).values())
    ]


def largest_difference(compiled, eager):
    ours, theirs = scores(compiled), scores(eager)
    if len(ours) != len(theirs):
        return float("inf")
    return max((abs(a - b) for a, b in zip(ours, theirs, strict=True)), default=0.0)


def on_clips():
    paths = footage.real_clips()
    differences = list(map(largest_difference, *both(paths)))
    for path, difference in zip(paths, differences, strict=True):
        print(f"{difference:.4f}  {path.name}")
    print(f"Largest difference in any person's score: {max(differences):.4f}")
    return all(difference <= 0.02 for difference in differences)


def on_forgeries():
    folder = footage.clips_folder().with_name("forgeries")
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file))
    runs, gaps = both([folder / row["path"] for row in labels], skim=False), []
    for name in sorted({row["set"] for row in labels}):
        chosen = [i for i, row in enumerate(labels) if row["set"] == name]
        truth = [labels[i]["label"] == "fake" for i in chosen]
        ours, eager = (roc_auc_score(truth, [run[i].score or 0 for i in chosen]) for run in runs)
        gaps.append(abs(ours - eager))
        print(f"{name}: AUC {ours:.4f} compiled, {eager:.4f} eager")
    return max(gaps) <= 0.01


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--auc", action="store_true")
    raise SystemExit(not (on_forgeries() if parser.parse_args().auc else on_clips()))
