"""`prepare`: every file of a source through the serving pipeline, in parallel and resumably."""

import hashlib
import json
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from facesift.models.files import drafted
from facesift.training import prepared
from facesift.training.console import progress_bar
from facesift.training.data import splits
from facesift.training.data.extract import Extraction, extract
from facesift.training.data.item import Item
from facesift.training.data.layouts import PUBLISHED, Layout, detect, list_items
from facesift.training.errors import TrainingError
from facesift.training.prepared import FORMAT_VERSION, HEADER, INDEX, Entry, Split
from facesift.worker.errors import JobError
from facesift.worker.pipeline import Pipeline
from facesift.worker.report.wording import printable

log = logging.getLogger(__name__)

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Options:
    """The flags of `facesift-train prepare`, whose help describes them."""

    layout: Layout | None = None
    quality: str = "c23"
    videos: Path | None = None
    fps: float = 3.0
    frames: int = 270
    val: float = 0.1
    test: float = 0.1
    allow_overlap: bool = False
    jobs: int | None = None


def _claim(out: Path, source: Path, root: Path) -> None:
    """Makes `out` a folder of this source's faces, unless it holds anything else."""
    header = {
        "format_version": FORMAT_VERSION,
        "source": str(source.resolve()),
        "root": str(root.resolve()),
    }
    if (out / HEADER).exists():
        if (earlier := prepared.read_header(out)["source"]) != header["source"]:
            raise TrainingError(f"{out} was prepared from {earlier}; choose another --out")
    elif out.exists() and any(out.iterdir()):
        raise TrainingError(f"{out} is not empty; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    (out / HEADER).write_text(json.dumps(header, indent=2) + "\n", encoding="utf-8")
    (out / INDEX).unlink(missing_ok=True)


def _journal(out: Path) -> dict[str, Extraction]:
    """What earlier runs finished, by its file of pictures."""
    done = {}
    (out / JOURNAL).touch()
    with (out / JOURNAL).open("rb") as lines:
        for line in lines:
            # A run that was killed may have left half a line.
            with suppress(ValidationError):
                extraction = Extraction.model_validate_json(line)
                done[extraction.file] = extraction
    return {file: extraction for file, extraction in done.items() if (out / file).is_file()}


def _extractions(
    items: list[Item], out: Path, options: Options, pipeline: Pipeline, embed: bool
) -> Iterator[tuple[Item, Extraction]]:
    done = _journal(out)

    def one(item: Item) -> Extraction | None:
        try:
            stat = item.path.stat()
            facts = (item.path.resolve(), stat.st_size, stat.st_mtime_ns, item.label)
        except OSError as error:
            log.warning("%s is left out: %s", item.path, error.strerror)
            return None
        recipe = (bool(item.mask), options.fps, options.frames, embed)
        name = hashlib.sha256(repr((facts, recipe)).encode()).hexdigest()
        file = f"faces/{name[:2]}/{name[2:24]}.bin"
        try:
            return done.get(file) or extract(
                item, pipeline, options.fps, options.frames, embed, out, file
            )
        except JobError as error:
            log.warning("%s is left out: %s", item.path, error)
            return None

    pool = ThreadPoolExecutor(options.jobs or pipeline.jobs)
    try:
        with progress_bar() as bar, (out / JOURNAL).open("a", encoding="utf-8") as journal:
            task = bar.add_task("prepare", total=len(items), note="")
            for item, extraction in zip(items, pool.map(one, items), strict=True):
                bar.advance(task)
                if extraction:
                    if extraction.file not in done:
                        print("\n" + extraction.model_dump_json(), end="", file=journal, flush=True)
                    yield item, extraction
    finally:
        pool.shutdown(cancel_futures=True)


def _without_overlap(items: list[Item]) -> list[Item]:
    crossed = splits.crossing(items)
    if crossed:
        log.warning(
            "%d files, such as %s, are left out: they share a source video or a person with a "
            "held-out split; --allow-overlap keeps them, as published in-dataset figures do",
            *(len(crossed), items[min(crossed)].path),
        )
    return [item for index, item in enumerate(items) if index not in crossed]


def _name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _entries(
    found: list[tuple[Item, Extraction]], root: Path, options: Options, same_person: float | None
) -> list[Entry]:
    items = [item for item, _ in found]
    scenes = [(i, e.scene) for i, (_, e) in enumerate(found)] if same_person else []
    faces = [(i, vector) for i, (_, e) in enumerate(found) for vector in e.embeddings]
    footage = splits.same_footage(items, scenes)
    people = [] if options.allow_overlap else splits.same_people(items, faces, same_person or 1)
    shares: dict[Split, float] = {"val": options.val, "test": options.test}
    chosen = splits.assign(items, footage + people, shares)
    names = [printable(_name(item.path, root)) for item in items]
    groups = {
        index: items[members[0]].source or names[members[0]]
        for members in splits.components(len(items), footage)
        for index in members
    }
    leaks = set() if options.allow_overlap else splits.leaking(items, footage + people)
    for index, item in enumerate(items):
        if index in leaks or chosen[index] is None:
            chosen[index] = None
            log.warning("%s is left out: its footage or its person is in another split", item.path)
    return [
        Entry(
            video=names[index],
            label=item.label,
            set=printable(item.set),
            method=printable(item.method),
            group=printable(groups[index]),
            split=split,
            file=extraction.file,
            tracks=extraction.tracks,
        )
        for index, (item, extraction) in enumerate(found)
        if (split := chosen[index])
    ]


def _write(out: Path, name: str, lines: Iterator[str]) -> None:
    with drafted(out / name) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def prepare(source: Path, out: Path, options: Options, pipeline: Pipeline) -> list[Entry]:
    """Brings `out` up to date with `source`: only new and changed files are read."""
    if out.resolve().is_relative_to(source.resolve()):
        raise TrainingError(f"{out} lies inside {source}; choose an --out beside it")
    layout = options.layout or detect(source)
    items = list_items(source, layout, options.quality, options.videos)
    if not options.allow_overlap:
        items = _without_overlap(items)
    root = source if source.is_dir() else options.videos or source.parent
    _claim(out, source, root)
    # Published datasets say who is in each file. In other data, the faces must tell.
    recognise = layout not in PUBLISHED and options.val + options.test > 0
    found = list(_extractions(items, out, options, pipeline, recognise))
    if not found:
        raise TrainingError(f"none of the {len(items)} files of {source} has a usable face")
    entries = _entries(found, root, options, pipeline.embedder.same_person if recognise else None)
    _write(out, JOURNAL, (extraction.model_dump_json() for _, extraction in found))
    _write(out, INDEX, (entry.model_dump_json() for entry in entries))
    # Faces are personal data: those of a file that has left the source go too.
    for stale in {*out.glob("faces/*/*.bin")} - {out / entry.file for entry in entries}:
        stale.unlink()
    log.info(
        "%d of %d files of %s (layout %s) are in %s", len(entries), len(items), source, layout, out
    )
    return entries
