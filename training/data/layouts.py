"""Tells which layout a source has, and lists its files."""

import csv
from enum import StrEnum
from pathlib import Path

from facesift.training.data import own, published
from facesift.training.data.item import Item
from facesift.training.errors import TrainingError


class Layout(StrEnum):
    DEEPERFORENSICS = "deeperforensics"
    FACEFORENSICS = "faceforensics"
    DFD = "dfd"
    CELEB_DF = "celeb-df"
    DFDC_PREVIEW = "dfdc-p"
    DFDC = "dfdc"
    DFFD = "dffd"
    FOLDER = "folder"
    REAL = "real"
    CSV = "csv"


# In the order of trying: DeeperForensics borrows a folder of FaceForensics++, which may hold DFD.
PUBLISHED = {
    Layout.DEEPERFORENSICS: ("manipulated_videos/", published.deeperforensics),
    Layout.FACEFORENSICS: ("original_sequences/youtube/", published.faceforensics),
    Layout.DFD: ("original_sequences/actors/", published.dfd),
    Layout.CELEB_DF: ("Celeb-synthesis/", published.celeb_df),
    Layout.DFDC_PREVIEW: ("method_A/", published.dfdc_preview),
    Layout.DFDC: ("dfdc_train_part_*/", published.dfdc),
    Layout.DFFD: ("faceapp/", published.dffd),
}


def detect(source: Path) -> Layout:
    if source.is_file():
        return Layout.CSV
    for layout, (sign, _) in PUBLISHED.items():
        if any(source.glob(sign)):
            return layout
    if (table := source / "labels.csv").is_file():
        raise TrainingError(
            f"{source} holds a labels.csv; name {table} to use it, pass --layout dfdc for DFDC's "
            "test set, or pass --layout folder to ignore it"
        )
    return Layout.FOLDER


def list_items(source: Path, layout: Layout, quality: str, videos: Path | None) -> list[Item]:
    """The files of `source`, each once. `videos` is where a table's paths start."""
    match layout:
        case Layout.CSV:
            found = own.label_table(source, videos or source.parent)
        case Layout.FOLDER:
            found = own.own_folder(source)
        case Layout.REAL:
            found = own.real_folder(source)
        case _:
            found = PUBLISHED[layout][1](source, quality)
    try:
        items = list({item.path: item for item in found}.values())
    except (KeyError, ValueError, csv.Error) as error:
        raise TrainingError(f"{source} has unexpected lists for {layout}: {error!r}") from error
    if not items:
        hint = f" at quality {quality}" if layout in (Layout.FACEFORENSICS, Layout.DFD) else ""
        raise TrainingError(f"{source}, read as layout {layout}, has no video or picture{hint}")
    return items
