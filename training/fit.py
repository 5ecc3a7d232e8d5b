"""The training loop: a recipe and prepared data in, a bundle out."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score
from torch.utils.tensorboard import SummaryWriter

from facesift.schemas.manifest import Calibration
from facesift.training import distributed, prepared
from facesift.training.console import progress_bar
from facesift.training.errors import TrainingError
from facesift.training.prepared import Track
from facesift.training.recipe import Batch, Recipe
from facesift.training.run import Run
from facesift.training.scoring import data_loader, fused, score_tracks
from facesift.training.trainer import Trainer

log = logging.getLogger(__name__)

VALIDATION_CLIPS = 10
"""Of each track: more would slow training without changing which weights are best."""


@dataclass(frozen=True)
class Outcome:
    steps: int
    best_auc: float | None
    """Frame AUC on the validation split, where that chose the weights."""
    busy: float | None
    """The share of the loop's time spent in steps rather than in waiting for the loader."""


class Meter:
    """Sends every step to TensorBoard, and means over a stretch of steps to the log."""

    def __init__(self, folder: Path, step: int) -> None:
        main = distributed.rank() == 0
        # Steps taken after the last checkpoint are about to be taken again.
        self._writer = SummaryWriter(str(folder), purge_step=step + 1) if main else None
        self._recent: dict[str, list[float]] = defaultdict(list)
        self.working_s = self.waiting_s = 0.0

    @property
    def busy(self) -> float | None:
        return self.working_s / (self.working_s + self.waiting_s) if self.working_s else None

    def add(self, step: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._recent[name].append(value)
            if self._writer:
                self._writer.add_scalar(name, value, step)

    def report(self, step: int, steps: int) -> None:
        means = ", ".join(f"{name} {np.mean(values):.4g}" for name, values in self._recent.items())
        log.info("step %d of %d: %s", step, steps, means)
        self._recent.clear()

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def plan(recipe: Recipe, tracks: list[Track], max_steps: int | None) -> Recipe:
    """The recipe with every count that depends on the data or the machine filled in."""
    recipe, world = recipe.adapted(tracks), distributed.world_size()
    if recipe.batch_size % world:
        raise TrainingError(
            f"batch_size {recipe.batch_size} does not divide among {world} processes"
        )
    epoch = math.ceil(recipe.epoch_samples(tracks) / recipe.batch_size)
    steps = recipe.steps or math.ceil(recipe.epochs * epoch)
    spare = min(max(cv2.getNumberOfCPUs() // distributed.local_size() - 1, 0), 8)
    counts = {
        "steps": min(steps, max_steps or steps),
        "validate_every": recipe.validate_every or epoch,
        "workers": spare if recipe.workers is None else recipe.workers,
    }
    return recipe.model_copy(update=counts)


def batches(trainer: Trainer, tracks: list[Track]) -> Iterator[Batch]:
    """This process's part of each remaining step's batch."""
    recipe, size = trainer.recipe, trainer.recipe.batch_size
    share = size // distributed.world_size()
    first = trainer.position.step * size + distributed.rank() * share
    loader = data_loader(
        recipe.dataset(tracks),
        recipe.workers or 0,
        batch_sampler=(
            list(range(start, start + share)) for start in range(first, trainer.steps * size, size)
        ),
        pin_memory=trainer.device.type == "cuda",
    )
    return iter(loader)


def validate(trainer: Trainer, tracks: list[Track]) -> float:
    """Frame AUC, with the tracks shared out among the processes."""
    mine = tracks[distributed.rank() :: distributed.world_size()]
    workers = trainer.recipe.workers or 0
    with trainer.autocast:
        logits = score_tracks(trainer.network, mine, workers=workers, limit=VALIDATION_CLIPS)
    pairs = distributed.gather(
        [
            (track.label, float(logit))
            for track, each in zip(mine, logits, strict=True)
            for logit in fused(each, Calibration())
        ]
    )
    return float(roc_auc_score(*zip(*pairs, strict=True)))


def _loop(run: Run, trainer: Trainer, train: list[Track], val: list[Track], meter: Meter) -> None:
    recipe, position, steps = trainer.recipe, trainer.position, trainer.steps
    assert recipe.validate_every is not None
    loader, first = batches(trainer, train), position.step
    with progress_bar(distributed.rank() == 0) as bar:
        task = bar.add_task("fit", total=steps, completed=position.step, note="")
        while position.step < steps and position.stale < (recipe.patience or math.inf):
            asked = time.perf_counter()
            batch = next(loader)
            got = time.perf_counter()
            figures = trainer.step(batch)
            step, working = position.step, time.perf_counter() - got
            if (
                step > first + 1
            ):  # The first step waits for the loader to start, and is slow itself.
                meter.waiting_s += got - asked
                meter.working_s += working
                figures["busy"] = working / (working + got - asked)
            bar.update(task, completed=step, note=f"loss {figures['loss']:.3f}")

            best = False
            if validates := bool(val) and (step % recipe.validate_every == 0 or step == steps):
                auc = figures["validation_auc"] = validate(trainer, val)
                if recipe.patience and trainer.in_last_stage:
                    best = position.note(auc)
            meter.add(step, figures)
            if validates or step % recipe.checkpoint_every == 0 or step == steps:
                run.save(trainer, bundle=best or position.best_auc is None)
                meter.report(step, steps)


def fit(recipe: Recipe, data: Sequence[Path], out: Path, max_steps: int | None = None) -> Outcome:
    """Trains on the `train` split of each folder, or resumes the run that is already in `out`."""
    train = [track for folder in data for track in prepared.load(folder, "train")]
    val = [track for folder in data for track in prepared.load(folder, "val")]
    if not train:
        raise TrainingError(f"{', '.join(map(str, data))}: the training split is empty")
    if len({track.label for track in val}) < 2:
        val = []
        if recipe.patience:
            log.warning("the validation split lacks real or fake faces: the last weights are kept")

    device = distributed.best_device()
    with distributed.process_group(device):
        recipe = plan(recipe, train, max_steps)
        run = Run(out, recipe, train)
        trainer = Trainer(recipe, recipe.objective(run.first_network()), device)
        run.resume(trainer)
        with closing(Meter(out / "tensorboard", trainer.position.step)) as meter:
            _loop(run, trainer, train, val, meter)
    return Outcome(trainer.position.step, trainer.position.best_auc, meter.busy)
