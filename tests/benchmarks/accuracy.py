"""The model card's figures, all through `scan` with default settings.

python -m tests.benchmarks.accuracy [sets] [clips] [shrunk] [located] [groups --fairface FOLDER]
"""

import argparse
import csv
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from facesift.training.calibrate import threshold_at
from facesift.training.evaluation.metrics import Groups, detection
from facesift.training.evaluation.report import MODEL
from facesift.training.evaluation.verdicts import as_scored, scanned
from facesift.worker.scan import scan
from tests.benchmarks import edits
from tests.benchmarks.footage import ADULTS, clips_folder, real_clips

FAKE_RATE, REVIEW_RATE = 0.01, 0.1
LOCATED_SAMPLE = 30


@cache
def forgeries():
    """Each labelled clip, with its verdict."""
    return list(scanned(clips_folder().with_name("forgeries") / "labels.csv", None, None))


def shown(figure):
    return f"{figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})"


def print_aucs(scored):
    """A clip without a score counts as the least suspicious of all."""
    for name in [*sorted({each.set for each in scored}), "all"]:
        own = [each for each in scored if name in (each.set, "all")]
        labels, groups = [each.label for each in own], Groups.of([each.group for each in own])
        cells = []
        for key in (MODEL, "core", "cdnet"):
            scores = [np.array([each.scores.get(key, 0)]) for each in own]
            cells.append(f"{key} {shown(detection(scores, labels, groups)['auc'])}")
        print(f"{name:18}", *cells, f"unscored {sum(not each.scores for each in own)}", sep="  ")


def sets(_):
    scored = [as_scored(*pair) for pair in forgeries()]
    print_aucs(scored)
    scores = np.array([each.scores.get(MODEL, 0) for each in scored])
    forged, group, method, source, decision = (
        np.array([getattr(each, field) for each in scored])
        for field in ("label", "group", "method", "set", "decision")
    )
    forged = forged.astype(bool)
    # Each group is decided by thresholds that all the other groups set.
    fake, flagged = np.zeros((2, len(scored)), bool)
    for name in set(group):
        real, own = scores[~forged & (group != name)], group == name
        fake[own] = scores[own] >= threshold_at(real, FAKE_RATE)
        flagged[own] = scores[own] >= threshold_at(real, REVIEW_RATE)
    groups = Groups.of(group)
    for label, side in (("real", ~forged), ("forged", forged)):
        kinds = {"fake": fake, "review": flagged & ~fake, "fake or review": flagged}
        rates = (f"{kind} {shown(groups.ratio(hit & side, side))}" for kind, hit in kinds.items())
        print(f"cross-validated, {label}:", *rates, sep="  ")
        print(f"as shipped, {label}:", dict(Counter(decision[side].tolist())))
    for name in sorted(set(method[forged])):
        own = method == name
        both = own | (~forged & np.isin(source, source[own]))
        auc = roc_auc_score(forged[both], scores[both])
        print(f"{name:15} AUC {auc:.2f}  of {own.sum()}: {fake[own].sum()} fake", end=", ")
        print(f"{(flagged & ~fake)[own].sum()} review")


def clips(_):
    for verdict in scan([*real_clips(), edits.ten_minutes()]):
        print(f"{Path(verdict.video_id).name:36} {verdict.decision:8} {verdict.score}")


def shrunk(_):
    verdicts = scan([edits.shrunk(item.path) for item, _ in forgeries()])
    print_aucs([as_scored(item, v) for (item, _), v in zip(forgeries(), verdicts, strict=True)])


def _accused(verdict):
    return max(verdict.people, key=lambda person: person.score or 0)


def _centre(person):
    return np.reshape(person.evidence[0].box, (2, 2)).mean(axis=0)


def located(_):
    caught = [(item.path, v) for item, v in forgeries() if item.label and v.decision == "fake"]
    picks = np.unique(np.linspace(0, len(caught) - 1, LOCATED_SAMPLE).round().astype(int))
    sample = [(path, _centre(_accused(verdict))) for path, verdict in (caught[i] for i in picks)]
    for edit, start_s in ((edits.spliced, edits.SPLICE_AT_S), (edits.tiled, 0)):
        counts = Counter()
        for verdict in scan([edit(*each) for each in sample]):
            person = _accused(verdict)
            span = (person.forged[0].start_s, person.forged[-1].end_s) if person.forged else np.nan
            right = np.all(np.abs(np.subtract(span, (start_s, start_s + edits.PIECE_S))) <= 2)
            right = right and np.all(_centre(person) < edits.CELL)
            counts[f"{verdict.decision}, {'right' if right else 'wrong'} person and span"] += 1
        print(f"{edit.__name__}, {len(sample)} of {len(caught)} caught alone:", dict(counts))


def groups(arguments):
    folder = arguments.fairface
    with (folder / "fairface_label_val.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["age"] in ADULTS]
    verdicts = scan([folder / "fair_face" / row["file"] for row in rows])
    scored = [(row, v) for row, v in zip(rows, verdicts, strict=True) if v.score is not None]
    scores = np.array([verdict.score for _, verdict in scored])
    alarm = scores > np.quantile(scores, 0.95)
    print(f"{len(scored)} of {len(rows)} scored:", Counter(str(v.decision) for _, v in scored))
    for column in ("race", "gender", "age"):
        values = np.array([row[column] for row, _ in scored])
        for value in sorted(set(values)):
            own = alarm[values == value]
            low, high = binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
            print(f"{value:16} {len(own):5} faces  {own.mean():.1%} ({low:.1%}-{high:.1%})")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, clips, shrunk, located, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--fairface", type=Path, help="holds fair_face/ and its label files")
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(f"\n{name}", flush=True)
        parts[name](arguments)
