import json
import shutil

import cv2
import numpy as np
import pytest

from facesift.models.crop import crop_face
from facesift.schemas.manifest import Crop
from facesift.training import prepared
from facesift.training.data import prepare as preparing
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings
from tests import clips
from tests.training.data import run, tinted

ALL_FOR_TRAINING = ("--val", 0, "--test", 0)


def film(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    return clips.write(path, frames)


def videos(data):
    return {track.video: track for track in prepared.load(data)}


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    film(folder / "real/a.mp4", clips.portrait(seconds=1))
    film(folder / "fake/b.png", clips.portrait("hopper", 0.1))
    return folder


def test_training_sees_the_crops_that_serving_sees(source, tmp_path):
    run("prepare", source, "--out", tmp_path / "data", *ALL_FOR_TRAINING)
    track, crop = videos(tmp_path / "data")["real/a.mp4"], Crop(size=96)
    sightings = list(Pipeline(Settings()).sightings(source / "real/a.mp4"))
    assert len(sightings) == 3
    for face, seen in zip(track.faces, sightings, strict=True):
        served = crop_face(seen.frame.image, seen.box, seen.landmarks, crop)
        assert face.time_s == seen.time_s
        assert np.abs(face.crop(crop).astype(int) - served).mean() < 1.2


def test_of_a_still_only_the_largest_face_is_kept(tmp_path):
    pair = clips.tile(
        clips.portrait("hopper", 0.1, face=0.3), clips.portrait(seconds=0.1, face=0.5)
    )
    film(tmp_path / "faces/pair.png", pair)
    run("prepare", tmp_path / "faces", "--out", tmp_path / "data", *ALL_FOR_TRAINING)
    (track,) = prepared.load(tmp_path / "data")
    assert np.ptp(track.faces[0].box[1::2]) > 96


def test_a_very_large_face_is_scaled_down_with_its_points():
    frame = np.zeros((3000, 3000, 3), np.uint8)
    frame[1000:2000, 1000:2000] = 255
    data, points = prepared.encode_region(
        frame, np.array([1000, 1000, 2000, 2000]), np.zeros((5, 2))
    )
    region = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    rows = np.flatnonzero(region.max(axis=1) > 128)
    assert max(region.shape) == prepared.LARGEST
    assert (rows[0], rows[-1] + 1) == pytest.approx((points[1], points[3]), abs=1.5)


def test_bad_files_are_named_and_the_rest_go_on(source, tmp_path):
    (source / "real/broken\x1b[2J.mp4").write_text("no video")
    (source / "real/gone.mp4").symlink_to("nowhere")
    film(source / "fake/empty.jpg", clips.scenery(0.1))
    result = run("prepare", source, "--out", tmp_path / "data", "--jobs", 2)
    for name in ("broken\\x1b[2J.mp4", "gone.mp4", "empty.jpg"):
        assert f"{name} is left out" in result.stderr
    assert videos(tmp_path / "data").keys() == {"real/a.mp4", "fake/b.png"}


def test_a_second_run_reads_only_what_is_new_and_forgets_what_is_gone(
    source, tmp_path, monkeypatch
):
    data, read, extract = tmp_path / "data", [], preparing.extract

    def watched(item, *arguments):
        read.append(item.path.name)
        if read == ["b.png", "a.mp4"]:
            raise KeyboardInterrupt
        return extract(item, *arguments)

    monkeypatch.setattr(preparing, "extract", watched)
    command = ("prepare", source, "--out", data, "--jobs", 1, *ALL_FOR_TRAINING)
    run(*command, status=130)
    assert "unfinished" in run("fit", "tiny", data, "--out", tmp_path / "out", status=2).stderr
    with (data / preparing.JOURNAL).open("a") as journal:
        journal.write('\n{"file": "faces/')
    run(*command)
    (source / "fake/b.png").rename(source / "real/c.png")
    run(*command)
    assert read == ["b.png", "a.mp4", "a.mp4", "c.png"]
    assert videos(data).keys() == {"real/a.mp4", "real/c.png"}
    assert len(list(data.glob("faces/*/*"))) == 2


def test_another_folder_is_never_taken_over(source, tmp_path):
    assert "lies inside" in run("prepare", source, "--out", source / "data", status=2).stderr
    assert "is not empty" in run("prepare", source, "--out", tmp_path, status=2).stderr
    run("prepare", source, "--out", tmp_path / "data", *ALL_FOR_TRAINING)
    other = shutil.copytree(source, tmp_path / "other")
    assert "was prepared from" in run("prepare", other, "--out", tmp_path / "data", status=2).stderr
    assert len(videos(tmp_path / "data")) == 2


def test_the_mask_picks_the_forged_face_and_otherwise_the_largest_is_taken(tmp_path):
    forged = [tinted(frame) for frame in clips.portrait("hopper", 1, face=0.3)]
    both = clips.tile(clips.portrait(seconds=1, face=0.5), forged)
    mask = clips.tile([np.zeros_like(forged[0])] * 15, [np.full_like(forged[0], 255)] * 15)
    root = tmp_path / "ff"
    film(root / "manipulated_sequences/Deepfakes/masks/videos/000_001.mp4", mask)
    for name in ("000_001", "001_000"):
        film(root / f"manipulated_sequences/Deepfakes/c23/videos/{name}.mp4", both)
    for name in ("000", "001"):
        film(root / f"original_sequences/youtube/c23/videos/{name}.mp4", both)
    for split, pairs in {"train": [["000", "001"]], "val": [], "test": []}.items():
        (root / f"{split}.json").write_text(json.dumps(pairs))
    run("prepare", root, "--out", tmp_path / "data")
    found = sorted(
        (
            track.video.rpartition("/")[2],
            "large" if np.ptp(track.faces[0].box[1::2]) > 96 else "small",
        )
        for track in prepared.load(tmp_path / "data")
    )
    assert found == [
        ("000.mp4", "small"),
        ("000_001.mp4", "small"),
        ("001.mp4", "large"),
        ("001.mp4", "small"),
        ("001_000.mp4", "large"),
    ]


def test_a_person_in_unrelated_files_stays_on_one_side(tmp_path):
    for who in ("astronaut", "hopper"):
        for size in (0.3, 0.45, 0.6):
            film(tmp_path / f"faces/{who}{size}.png", clips.portrait(who, 0.1, face=size))
    run("prepare", tmp_path / "faces", "--out", tmp_path / "data", "--val", 0, "--test", 0.3)
    sides = {(track.video[:6], track.split) for track in prepared.load(tmp_path / "data")}
    assert sorted(split for _, split in sides) == ["test", "train"]


def test_a_person_in_two_given_splits_is_kept_only_in_the_held_out_one(tmp_path):
    film(tmp_path / "faces/train/real/a.png", clips.portrait("hopper", 0.1, face=0.3))
    film(tmp_path / "faces/train/real/b.png", clips.portrait("astronaut", 0.1))
    film(tmp_path / "faces/test/real/b.png", clips.portrait("hopper", 0.1, face=0.6))
    command = ("prepare", tmp_path / "faces", "--out", tmp_path / "data")
    assert "a.png is left out" in run(*command).stderr
    assert videos(tmp_path / "data").keys() == {"train/real/b.png", "test/real/b.png"}
    run(*command, "--allow-overlap")
    assert len(videos(tmp_path / "data")) == 3


def test_one_command_finetunes_the_default_model_on_a_moderators_table(source, tmp_path):
    table = tmp_path / "decisions.csv"
    table.write_text('"video_id";"decision"\r\n"a";"clear"\r\n"b";"fake"\r\n', "utf-8-sig")
    flags = ("--videos", source, "--max-steps", 1, "--set", "batch_size=2", "--set", "workers=0")
    run("fit", "finetune", table, "--out", tmp_path / "mine", *flags)
    provenance = json.loads((tmp_path / "mine/manifest.json").read_text())["provenance"]
    assert provenance["steps"] == provenance["parent"]["steps"] + 1
    assert provenance["data"] == "3 real faces of decisions; 1 fake faces of decisions"
