"""Trains the papers' ablations with equal budgets, and prints a table beside the papers' figures.

python -m tests.benchmarks.ablation LABELS.csv OUT [NAME=VALUE...]

The source is anything that `prepare` reads. Each change applies to every variant's recipe.
"""

import sys
from pathlib import Path

from facesift.models.bundle import Bundle
from facesift.training import prepared, recipes
from facesift.training.cli.prepare import run_prepare
from facesift.training.data.prepare import Options
from facesift.training.evaluation.frames import score_prepared
from facesift.training.evaluation.report import measure
from facesift.training.evaluation.tables import cell
from facesift.training.fit import fit
from facesift.training.overrides import parse_flag

SHARED = {
    "architecture": {"backbone": "resnet18", "crop": {"size": 64}},
    "augmentation": "raaug",
    "class_weights": (1, 1),
    "balance": True,
    "steps": 200,
    "learning_rate": 5e-4,
    "warmup_steps": 10,
    "schedule": "cosine",
    "patience": None,
    "workers": 0,
}


def cdnet(**switches):
    return {"batch_size": 16, "architecture": {"cdnet": switches}}


# 24 faces in two views, or 16 clips of three: 48 crops in every step.
VARIANTS = {
    "baseline": ("core-xception", {"batch_size": 24, "alpha": 0}),
    "+consistency": ("core-xception", {"batch_size": 24}),
    "+DICM": ("cdnet-xception", cdnet(idm=False)),
    "+IDM": ("cdnet-xception", cdnet(dicm=False, frequency=False)),
    "+DICM +IDM": ("cdnet-xception", cdnet()),
}
# CD-Net's Table 3 (FaceForensics++ c40), and the RaAug rows of CORE's Table 4 (Celeb-DF).
PAPERS = {
    "baseline": "0.925 / 0.661 / -",
    "+consistency": "0.9997, from 0.9991",
    "+DICM": "0.944 / 0.417 / 0.788",
    "+IDM": "0.938 / 0.609 / 0.554",
    "+DICM +IDM": "0.952 / 0.394 / 0.807",
}
COLUMNS = {"video_auc": "Video AUC", "frame_auc": "Frame AUC", "pup_0.5": "PUP 0.5", "cr": "CR"}


def main(source, out, *flags):
    out, data = Path(out), Path(out, "data")
    run_prepare(Path(source), data, Options(val=0, test=0.4))
    tracks, baseline = prepared.load(data, "test"), None
    print("| Variant |", " | ".join(COLUMNS.values()), "| Paper: AUC / PUP 0.5 / CR |")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for name, (recipe, changes) in VARIANTS.items():
        folder = out / name.replace(" ", "")
        fit(recipes.choose(recipe, SHARED, changes, *map(parse_flag, flags)), [data], folder)
        bundle = Bundle.open(folder)
        figures = measure(name, score_prepared(bundle, tracks, baseline)).slices[0].figures
        cells = " | ".join(cell(figures.get(key)) for key in COLUMNS)
        print(f"| {name} | {cells} | {PAPERS[name]} |", flush=True)
        baseline = baseline or bundle


if __name__ == "__main__":
    main(*sys.argv[1:])
