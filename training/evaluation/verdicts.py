"""Pairs labelled videos with their verdicts, for `evaluate` and `calibrate`."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from facesift.schemas.verdict import Verdict
from facesift.training import prepared
from facesift.training.console import progress_bar
from facesift.training.data.item import Item
from facesift.training.data.layouts import detect, list_items
from facesift.training.errors import TrainingError
from facesift.training.evaluation.report import MODEL, Scored
from facesift.training.labels import read_labels
from facesift.training.text import read_text
from facesift.worker.cli.failures import load_settings

log = logging.getLogger(__name__)

Labelled = tuple[Item, Verdict]


def read_verdicts(file: Path) -> dict[str, Verdict]:
    """Each video's last final verdict, from one JSON verdict a line."""
    verdicts = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        try:
            if line.strip() and (verdict := Verdict.model_validate_json(line)).final:
                verdicts[verdict.video_id] = verdict
        except ValidationError as error:
            first = error.errors()[0]
            cause = " ".join([*map(str, first["loc"]), first["msg"]])
            log.warning("%s, line %d, is left out: it is no verdict (%s)", file, number, cause)
    return verdicts


def saved(table: Path, file: Path, folder: Path) -> Iterator[Labelled]:
    """Matches rows with saved verdicts: by video id, or by the file that both name."""
    verdicts = read_verdicts(file)
    by_file = {os.path.realpath(video_id): v for video_id, v in verdicts.items()}
    for row in read_labels(table):
        name = row.name.replace("\\", "/").removeprefix("./")
        verdict = verdicts.get(row.name) or verdicts.get(name)
        if verdict := verdict or by_file.get(os.path.realpath(row.path(folder))):
            yield row.item(Path(row.name), "all"), verdict
        else:
            log.warning(
                "%s, line %d, is left out: %s has no verdict for %r",
                table,
                row.line,
                file,
                row.name,
            )


def _items(source: Path, videos: Path | None) -> list[Item]:
    """The labelled files of a source. Of prepared data, those that training never sees."""
    if (source / prepared.HEADER).is_file():
        root = Path(prepared.read_header(source)["root"])
        held_out = {t.video: t for t in prepared.load(source) if t.split != "train"}.values()
        return [Item(root / t.video, t.label, t.set, t.method, t.group) for t in held_out]
    return list_items(source, detect(source), "c23", videos)


def scanned(source: Path, videos: Path | None, model: Path | None) -> Iterator[Labelled]:
    """Scans the labelled files of a source, as `facesift scan` would."""
    from facesift.worker.scan import scan

    items, settings = _items(source, videos), load_settings(model)
    with progress_bar() as bar:
        task = bar.add_task("scan", total=len(items), note="")
        for item, verdict in zip(items, scan([i.path for i in items], settings), strict=True):
            bar.advance(task)
            yield item, verdict


def labelled_verdicts(
    source: Path, file: Path | None, videos: Path | None, model: Path | None
) -> list[Labelled]:
    """The verdicts in `file` for a table's rows, or without a file, fresh ones for any source."""
    if file and not source.is_file():
        raise TrainingError(f"--verdicts needs a CSV of labels, and {source} is a folder")
    found = saved(source, file, videos or source.parent) if file else scanned(source, videos, model)
    if not (pairs := list(found)):
        raise TrainingError(f"no labelled video of {source} has a verdict")
    for item, verdict in pairs:
        if verdict.score is None:
            cause = verdict.error.message if verdict.error else verdict.decision
            log.warning("%s has no score: %s", item.path, cause)
    return pairs


def as_scored(item: Item, verdict: Verdict) -> Scored:
    """A detector's score for a video is its highest for a person."""
    scores = {}
    if verdict.score is not None:
        people = [person.scores.model_dump(exclude_none=True) for person in verdict.people]
        detectors = {name: max(p.get(name, 0) for p in people) for own in people for name in own}
        scores = {MODEL: verdict.score} | (detectors if len(detectors) > 1 else {})
    group = item.source or str(item.path)
    return Scored(item.label, group, item.set, item.method, scores, decision=verdict.decision)
