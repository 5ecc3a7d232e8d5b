"""Files from real encoders and devices."""

import csv
import os
from pathlib import Path

import pytest

from facesift.worker.errors import JobError
from facesift.worker.media import decode
from facesift.worker.settings.inputs import InputSettings
from tests.worker.media.reading import read, refused, remux

if not (DATA := os.environ.get("FACESIFT_TEST_DATA")):
    pytest.skip("FACESIFT_TEST_DATA is not set", allow_module_level=True)

with Path(DATA, "formats", "expected.csv").open() as table:
    ROWS = list(csv.DictReader(table))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_formats(row):
    path = Path(DATA, "formats", row["file"])
    if row["expected"] == "no_video":
        with refused("no_video"):
            read(path)
        return
    try:
        with decode(path, InputSettings()) as result:
            shapes = [frame.image.shape for frame in result]
    except JobError as error:
        assert row["expected"] == "unsupported" and error.code in ("unsupported", "unreadable")
        return
    assert shapes[0] == (result.height, result.width, 3)
    if row["display_width"]:
        size = int(row["display_width"]), int(row["display_height"])
        assert (result.width, result.height) == pytest.approx(size, abs=1)
    if row["duration_s"]:
        assert result.decoded_s == pytest.approx(float(row["duration_s"]), abs=0.15)
    assert result.complete == (not row["file"].startswith("truncated"))


def test_sound_clips_are_complete():
    paths = [path for path in Path(DATA, "clips").iterdir() if path.stat().st_size < 2**20]
    clips = [path for path in paths if path.suffix != ".csv"]
    assert clips and [path.name for path in clips if not read(path).complete] == []


def test_dolby_vision_is_refused_where_its_colours_would_be_wrong(tmp_path):
    original = Path(DATA, "formats", "dolbyvision_av1_profile10.mp4")
    for path in (original, remux(tmp_path / "copy.mkv", original)):
        with refused("unsupported", "Dolby Vision"):
            read(path)
