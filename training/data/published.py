"""The layouts of the published forgery datasets, as their downloads unpack."""

import csv
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facesift.training.data.item import Item
from facesift.training.data.own import media_files
from facesift.training.errors import TrainingError
from facesift.training.prepared import FAKE, REAL, SPLITS, Split
from facesift.training.text import read_text

log = logging.getLogger(__name__)

FF_METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter")
DFFD_REAL = ("youtube", "ffhq", "celeba_2w")
DFFD_FAKE = (
    *("stylegan_celeba", "stylegan_ffhq", "faceapp", "stargan", "pggan_v1", "pggan_v2"),
    *("Deepfakes", "FaceSwap", "Face2Face"),
)
THREE_SPLITS: tuple[Split, ...] = ("train", "val", "test")


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise TrainingError(f"{path} is not valid JSON: {error}") from error


def _videos(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.mp4"))


def _mask(root: Path, name: str, *methods: str) -> Path | None:
    masks = (root / "manipulated_sequences" / m / "masks/videos" / f"{name}.mp4" for m in methods)
    return next((mask for mask in masks if mask.is_file()), None)


def faceforensics(root: Path, quality: str) -> Iterator[Item]:
    """The split files list pairs of originals, each of which was forged with the other's face."""
    places = [root / "splits", root / "dataset/splits", root]
    lists = next((place for place in places if (place / "train.json").is_file()), None)
    if lists is None:
        raise TrainingError(
            f"copy dataset/splits from the FaceForensics repository to {root / 'splits'}"
        )
    partners: dict[str, tuple[str, Split]] = {}
    for split in THREE_SPLITS:
        for first, second in _json(lists / f"{split}.json"):
            partners |= {first: (second, split), second: (first, split)}

    folders = {"": root / "original_sequences/youtube"}
    folders |= {method: root / "manipulated_sequences" / method for method in FF_METHODS}
    for method, folder in folders.items():
        for path in _videos(folder / quality / "videos"):
            target = path.stem.split("_")[0]
            if target not in partners:
                log.warning("%s is left out: it is in none of the split files", path)
                continue
            partner, split = partners[target]
            # Originals and FaceShifter have no masks; Deepfakes' marks the same person.
            mask = _mask(root, f"{target}_{partner}", method, "Deepfakes")
            label, people = FAKE if method else REAL, (target, partner)
            yield Item(path, label, f"faceforensics_{quality}", method, target, people, split, mask)


def dfd(root: Path, quality: str) -> Iterator[Item]:
    """All for testing, as in the papers: its swaps tie its 28 actors into one group."""
    for path in _videos(root / "original_sequences/actors" / quality / "videos"):
        yield Item(path, REAL, "dfd", "", path.stem, (path.stem.split("__")[0],), "test")
    method = "DeepFakeDetection"
    for path in _videos(root / "manipulated_sequences" / method / quality / "videos"):
        actors, _, rest = path.stem.partition("__")
        people = tuple(actors.split("_"))
        source = f"{people[0]}__{rest.partition('__')[0]}"
        yield Item(
            path, FAKE, "dfd", method, source, people, "test", _mask(root, path.stem, method)
        )


def celeb_df(root: Path, quality: str) -> Iterator[Item]:
    """Labels come from the folders: in the test list, unlike anywhere else, 1 means real."""
    tested = set(read_text(root / "List_of_testing_videos.txt").split())
    for folder in ("Celeb-real", "YouTube-real", "Celeb-synthesis"):
        fake = folder == "Celeb-synthesis"
        for path in _videos(root / folder):
            # id3_0001 is a real video, id3_id9_0001 is that video with id9's face.
            *people, take = path.stem.split("_")
            yield Item(
                path,
                FAKE if fake else REAL,
                "celeb_df",
                folder if fake else "",
                source="_".join([*people[:1], take]),
                people=tuple(people),
                split="test" if f"{folder}/{path.name}" in tested else "train",
            )


def dfdc(root: Path, quality: str) -> Iterator[Item]:
    """DFDC names no actors, but it packs each actor's videos together: a part stays whole."""
    for metadata in sorted(root.glob("**/dfdc_train_part_*/metadata.json")):
        part = metadata.parent
        for name, facts in _json(metadata).items():
            label = FAKE if facts["label"] == "FAKE" else REAL
            source = facts.get("original") or name
            yield Item(part / name, label, "dfdc", "", source, (part.name,), "train")
    for folder, split in {"": "test", **SPLITS}.items():
        if split != "train" and (table := root / folder / "labels.csv").is_file():
            for row in csv.DictReader(read_text(table).splitlines()):
                label, name = FAKE if row["label"] == "1" else REAL, row["filename"]
                yield Item(table.parent / name, label, "dfdc", source=name, split=SPLITS[split])


def dfdc_preview(root: Path, quality: str) -> Iterator[Item]:
    for name, facts in _json(root / "dataset.json").items():
        # 643049_A_001 is a real clip, 1255229_643049_A_001 is that clip with 1255229's face.
        parts = Path(name).stem.split("_")
        fake = facts["label"] == "fake"
        yield Item(
            root / name,
            FAKE if fake else REAL,
            "dfdc_p",
            Path(name).parts[0] if fake else "",
            source="_".join(parts[-3:-1]),
            people=tuple(parts[:-2]),
            split=SPLITS[facts["set"]],
        )


def deeperforensics(root: Path, quality: str) -> Iterator[Item]:
    """Its reals are the FaceForensics++ originals that were forged, not its `source_videos`."""
    originals = root / "original_sequences/youtube/c23/videos"
    if not originals.is_dir():
        raise TrainingError(
            "DeeperForensics takes its real videos from FaceForensics++ (c23); "
            f"link that dataset's original_sequences folder into {root}"
        )
    variants = sorted((root / "manipulated_videos").glob("*/"))
    for split in THREE_SPLITS:
        for name in read_text(root / f"lists/splits/{split}.txt").split():
            stem = Path(name).stem
            target, _, actor = stem.partition("_")
            real = originals / f"{target}.mp4"
            yield Item(real, REAL, "deeperforensics", "", target, (target,), split)
            for variant in variants:
                if (path := variant / f"{stem}.mp4").is_file():
                    people = (target, actor)
                    yield Item(path, FAKE, "deeperforensics", variant.name, target, people, split)


def dffd(root: Path, quality: str) -> Iterator[Item]:
    """Still pictures. Several sources ship a mask beside each picture."""
    for source in DFFD_REAL + DFFD_FAKE:
        label, method = (REAL, "") if source in DFFD_REAL else (FAKE, source)
        for folder, split in SPLITS.items():
            for path in media_files(root / source / folder):
                if not path.stem.endswith("mask"):
                    name = path.relative_to(root).as_posix()
                    yield Item(path, label, "dffd", method, name, split=split)
