"""The layouts of a user's own data: a folder, or a table of labels."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from facesift.training.data.item import Item
from facesift.training.errors import TrainingError
from facesift.training.labels import LABELS, read_labels
from facesift.training.prepared import FAKE, REAL, SPLITS
from facesift.worker.scan import list_files

log = logging.getLogger(__name__)


def media_files(folder: Path) -> list[Path]:
    """The videos and pictures anywhere under a folder."""
    return [path for path in map(Path, list_files([folder])) if path != folder]


def _folder_names(path: Path, root: Path) -> list[str]:
    return list(path.relative_to(root).parts[:-1])


def labelled_folder(root: Path) -> Iterator[Item]:
    """`real/` and `fake/` at any depth. Folders below `fake/` name methods, those above it name
    sets, and `train/`, `val/` and `test/` fix the split."""
    for path in media_files(root):
        folders = _folder_names(path, root)
        split = next((SPLITS[name.lower()] for name in folders if name.lower() in SPLITS), None)
        folders = [name for name in folders if name.lower() not in SPLITS]
        places = [at for at, name in enumerate(folders) if name.lower() in LABELS]
        if len({LABELS[folders[at].lower()] for at in places}) != 1:
            log.warning("%s is left out: it must be under either real/ or fake/", path)
            continue
        above, (name, *below) = folders[: places[0]], folders[places[0] :]
        label = LABELS[name.lower()]
        method = below[0] if below and label == FAKE else ""
        yield Item(path, label, "/".join(above) or root.name, method, split=split)


def real_folder(root: Path) -> Iterator[Item]:
    """Unforged faces alone. Each subfolder is a set."""
    for path in media_files(root):
        yield Item(path, REAL, [*_folder_names(path, root), root.name][0])


def own_folder(root: Path) -> Iterator[Item]:
    """A labelled folder if it has `real/` or `fake/`, else one of real faces."""
    names = {name for path in media_files(root) for name in _folder_names(path, root)}
    if any(name.lower() in LABELS for name in names):
        return labelled_folder(root)
    # Taking forgeries for real faces would teach the model the opposite of its job.
    for name in sorted(names):
        if any(word in name.lower() for word in ("fake", "forged", "manipulated", "synth", "swap")):
            raise TrainingError(
                f"{root} has no real/ and fake/, yet its folder {name!r} seems to hold forgeries; "
                "rename the folders, or pass --layout real if every face is real"
            )
    log.info("%s has no fake/ folder: every face in it is taken as real", root)
    return real_folder(root)


def label_table(table: Path, folder: Path) -> Iterator[Item]:
    """Each row's file: at its path from `folder`, or named after its video id there."""

    @cache
    def by_stem() -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in media_files(folder):
            files[path.stem].append(path)
        return files

    for row in read_labels(table):
        path = row.path(folder)
        found = [path] if os.path.isfile(path) else by_stem().get(row.name.removeprefix("./"), [])  # noqa: PTH113 (Path.is_file raises on an overlong name)
        if len(found) == 1:
            yield row.item(found[0], table.stem)
        else:
            problem = "several files are" if found else "no file is"
            log.warning(
                "%s, line %d, is left out: %s named %r in %s",
                *(table, row.line, problem, row.name, folder),
            )
