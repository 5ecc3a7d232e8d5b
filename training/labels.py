"""Label tables: a CSV with a path or video id, and `real` or `fake`, on each row."""

import csv
import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from facesift.training.data.item import Item
from facesift.training.errors import TrainingError
from facesift.training.prepared import FAKE, REAL, SPLITS, Split
from facesift.training.text import read_text

log = logging.getLogger(__name__)

NAME_COLUMNS = ("path", "videoid", "file", "filename", "filepath", "video", "id")
LABEL_COLUMNS = ("label", "decision")
LABELS = {"real": REAL, "clear": REAL, "fake": FAKE}


@dataclass(frozen=True)
class Row:
    """A labelled video. All but `name` and `label` come from optional columns."""

    name: str
    """The path or video id, as written."""
    label: int
    line: int
    set: str = ""
    method: str = ""
    group: str = ""
    person: str = ""
    split: Split | None = None

    def item(self, path: Path, default_set: str) -> Item:
        """The row as a dataset's file, which lies at `path`."""
        method = self.method if self.label == FAKE else ""
        people = (self.person,) if self.person else ()
        name = self.set or default_set
        return Item(path, self.label, name, method, self.group, people, self.split)

    def path(self, folder: Path) -> Path:
        """Where `name` leads from `folder`, with either kind of slash."""
        return folder / self.name.replace("\\", "/")


def _records(table: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows below the header, by line number, with cells keyed by plain column names."""
    text = read_text(table)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                columns = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
                if {*columns} & {*NAME_COLUMNS} and {*columns} & {*LABEL_COLUMNS}:
                    return [
                        (reader.line_num, dict(zip(columns, padded, strict=False)))
                        for row in reader
                        if any(padded := [cell.strip() for cell in row] + [""] * len(columns))
                    ]
        except csv.Error as error:
            raise TrainingError(f"{table}, line {reader.line_num}: {error}") from error
    raise TrainingError(
        f"{table} has no header with the columns `path` (or `video_id`) and `label`; "
        "add them and save it as CSV"
    )


def _row(line: int, cells: dict[str, str]) -> Row:
    name = next(cells[column] for column in NAME_COLUMNS if column in cells)
    label = next(cells[column] for column in LABEL_COLUMNS if column in cells)
    split = cells.get("split", "").lower()
    if not name:
        raise ValueError("no path or video id")
    if label.lower() not in LABELS:
        # Datasets disagree on whether 1 means real or fake, so numbers are not guessed at.
        raise ValueError(f"the label is {label!r}, not real, clear or fake")
    if split and split not in SPLITS:
        raise ValueError(f"the split is {split!r}, not train, val or test")
    extras = {column: cells.get(column, "") for column in ("set", "method", "group", "person")}
    return Row(name, LABELS[label.lower()], line, split=SPLITS.get(split), **extras)


def read_labels(table: Path) -> list[Row]:
    """One row for each video. Bad rows, and videos labelled both ways, are logged and left out."""
    rows: dict[str, Row] = {}
    disputed = set()
    for line, cells in _records(table):
        try:
            row = _row(line, cells)
        except ValueError as error:
            log.warning("%s, line %d, is left out: %s", table, line, error)
            continue
        first = rows.setdefault(row.name, row)
        if first.label != row.label:
            disputed.add(row.name)
            log.warning(
                "%s, lines %d and %d, are left out: they label %r both real and fake",
                *(table, first.line, line, row.name),
            )
    if not (kept := [row for name, row in rows.items() if name not in disputed]):
        raise TrainingError(f"{table} has no usable row")
    return kept
