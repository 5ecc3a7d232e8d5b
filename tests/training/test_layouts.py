"""Each layout, on a miniature copy of its folders and lists."""

import json

import pytest

from facesift.training.data import splits
from facesift.training.data.layouts import Layout, detect, list_items
from facesift.training.errors import TrainingError

YOUTUBE = "original_sequences/youtube/c23/videos"


def build(root, *names, **lists):
    for name, content in {**dict.fromkeys(names, ""), **lists}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def listed(root, layout, *fields, quality="c23"):
    assert detect(root) == layout
    items = list_items(root, layout, quality, None)
    return {item.path.name: tuple(getattr(item, field) for field in fields) for item in items}


def test_faceforensics(tmp_path, caplog):
    build(
        tmp_path,
        *(f"{YOUTUBE}/{number}.mp4" for number in ("000", "003", "001", "002", "999")),
        "original_sequences/youtube/c40/videos/000.mp4",
        "manipulated_sequences/Face2Face/c23/videos/003_000.mp4",
        "manipulated_sequences/Face2Face/masks/videos/003_000.mp4",
        "manipulated_sequences/FaceShifter/c23/videos/002_001.mp4",
        "manipulated_sequences/Deepfakes/masks/videos/002_001.mp4",
    )
    with pytest.raises(TrainingError, match="copy dataset/splits"):
        listed(tmp_path, Layout.FACEFORENSICS)
    pairs = {"train": [["000", "003"]], "val": [], "test": [["001", "002"]]}
    build(tmp_path, **{f"splits/{split}.json": content for split, content in pairs.items()})
    own = tmp_path / "manipulated_sequences/Face2Face/masks/videos/003_000.mp4"
    borrowed = tmp_path / "manipulated_sequences/Deepfakes/masks/videos/002_001.mp4"
    assert listed(tmp_path, Layout.FACEFORENSICS, "label", "method", "source", "split", "mask") == {
        "000.mp4": (0, "", "000", "train", None),
        "003.mp4": (0, "", "003", "train", None),
        "001.mp4": (0, "", "001", "test", None),
        "002.mp4": (0, "", "002", "test", borrowed),
        "003_000.mp4": (1, "Face2Face", "003", "train", own),
        "002_001.mp4": (1, "FaceShifter", "002", "test", borrowed),
    }
    assert "999.mp4 is left out" in caplog.text
    heavy = listed(tmp_path, Layout.FACEFORENSICS, "set", quality="c40")
    assert heavy == {"000.mp4": ("faceforensics_c40",)}
    with pytest.raises(TrainingError, match="at quality raw"):
        listed(tmp_path, Layout.FACEFORENSICS, quality="raw")


def test_dfd(tmp_path):
    build(
        tmp_path,
        "original_sequences/actors/c23/videos/01__kitchen_pan.mp4",
        "manipulated_sequences/DeepFakeDetection/c23/videos/01_02__kitchen_pan__YVGY8LOK.mp4",
    )
    assert list(listed(tmp_path, Layout.DFD, "label", "source", "people", "split").values()) == [
        (0, "01__kitchen_pan", ("01",), "test"),
        (1, "01__kitchen_pan", ("01", "02"), "test"),
    ]


def test_celeb_df_and_the_people_that_its_own_split_shares(tmp_path):
    tested = "1 YouTube-real/00170.mp4\r\n0 Celeb-synthesis/id0_id1_0000.mp4\r\n"
    build(
        tmp_path,
        *("Celeb-real/id0_0000.mp4", "Celeb-real/id1_0005.mp4", "Celeb-real/id2_0000.mp4"),
        *("YouTube-real/00170.mp4", "Celeb-synthesis/id0_id1_0000.mp4"),
        **{"List_of_testing_videos.txt": tested},
    )
    assert listed(tmp_path, Layout.CELEB_DF, "label", "source", "split") == {
        "id0_0000.mp4": (0, "id0_0000", "train"),
        "id1_0005.mp4": (0, "id1_0005", "train"),
        "id2_0000.mp4": (0, "id2_0000", "train"),
        "00170.mp4": (0, "00170", "test"),
        "id0_id1_0000.mp4": (1, "id0_0000", "test"),
    }
    assert splits.crossing(list_items(tmp_path, Layout.CELEB_DF, "c23", None)) == {0, 1}


def test_dfdc(tmp_path):
    metadata = {"a.mp4": {"label": "REAL"}, "b.mp4": {"label": "FAKE", "original": "a.mp4"}}
    lists = {
        "dfdc_train_part_7/metadata.json": metadata,
        "test/labels.csv": "filename,label\nc.mp4,1\nd.mp4,0",
    }
    build(tmp_path, **lists)
    assert listed(tmp_path, Layout.DFDC, "label", "source", "people", "split") == {
        "a.mp4": (0, "a.mp4", ("dfdc_train_part_7",), "train"),
        "b.mp4": (1, "a.mp4", ("dfdc_train_part_7",), "train"),
        "c.mp4": (1, "c.mp4", (), "test"),
        "d.mp4": (0, "d.mp4", (), "test"),
    }
    build(tmp_path, **{"dfdc_train_part_8/metadata.json": "{"})
    with pytest.raises(TrainingError, match=r"part_8.metadata.json is not valid JSON"):
        listed(tmp_path, Layout.DFDC)


def test_dfdc_preview(tmp_path):
    facts = {
        "original_videos/643049/643049_A_001.mp4": {"label": "real", "set": "train"},
        "method_A/643049/643049_A/1255229_643049_A_002.mp4": {"label": "fake", "set": "train"},
        "method_B/77/77_C/88_77_C_001.mp4": {"label": "fake", "set": "test"},
    }
    build(tmp_path, *facts, **{"dataset.json": facts})
    found = listed(tmp_path, Layout.DFDC_PREVIEW, "label", "method", "source", "people", "split")
    assert list(found.values()) == [
        (0, "", "643049_A", ("643049",), "train"),
        (1, "method_A", "643049_A", ("1255229", "643049"), "train"),
        (1, "method_B", "77_C", ("88", "77"), "test"),
    ]


def test_deeperforensics_takes_its_reals_from_faceforensics(tmp_path):
    names = {"train": "000_M101.mp4\n", "val": "", "test": "001_W006.mp4\n"}
    build(
        tmp_path,
        "manipulated_videos/end_to_end/000_M101.mp4",
        "manipulated_videos/end_to_end_level_5/001_W006.mp4",
        "source_videos/M101/light_down/M101.mp4",
        **{f"lists/splits/{split}.txt": content for split, content in names.items()},
    )
    with pytest.raises(TrainingError, match="link that dataset's original_sequences"):
        listed(tmp_path, Layout.DEEPERFORENSICS)
    build(tmp_path, f"{YOUTUBE}/000.mp4", f"{YOUTUBE}/001.mp4")
    assert listed(tmp_path, Layout.DEEPERFORENSICS, "label", "method", "source", "split") == {
        "000.mp4": (0, "", "000", "train"),
        "000_M101.mp4": (1, "end_to_end", "000", "train"),
        "001.mp4": (0, "", "001", "test"),
        "001_W006.mp4": (1, "end_to_end_level_5", "001", "test"),
    }


def test_dffd(tmp_path):
    build(tmp_path, "ffhq/train/a.png", "faceapp/validation/b.png", "faceapp/validation/b_mask.png")
    build(tmp_path, "pggan_v2/test/c.png", "youtube/test/d.png")
    assert listed(tmp_path, Layout.DFFD, "label", "method", "split") == {
        "a.png": (0, "", "train"),
        "b.png": (1, "faceapp", "val"),
        "c.png": (1, "pggan_v2", "test"),
        "d.png": (0, "", "test"),
    }


def test_a_folder_with_real_and_fake(tmp_path, caplog):
    build(tmp_path, "Real/2026/a.mp4", "fake/simswap/b.MOV", "shop/test/fake/c.jpg", "unsure/d.mp4")
    build(tmp_path, "fake/Thumbs.db", "fake/.DS_Store", "real/notes.txt", "fake/real/e.mp4")
    assert listed(tmp_path, Layout.FOLDER, "label", "set", "method", "split") == {
        "a.mp4": (0, tmp_path.name, "", None),
        "b.MOV": (1, tmp_path.name, "simswap", None),
        "c.jpg": (1, "shop", "", "test"),
    }
    assert "d.mp4 is left out" in caplog.text
    assert "e.mp4 is left out" in caplog.text


def test_a_folder_of_real_faces_is_not_assumed_where_forgeries_may_be(tmp_path):
    build(tmp_path, "portraits/2026/a.jpg", "b.jpg")
    expected = {"a.jpg": (0, "portraits"), "b.jpg": (0, tmp_path.name)}
    assert listed(tmp_path, Layout.FOLDER, "label", "set") == expected
    build(tmp_path, "Deepfakes/c.mp4")
    with pytest.raises(TrainingError, match="'Deepfakes' seems to hold forgeries"):
        listed(tmp_path, Layout.FOLDER)
    assert len(list_items(tmp_path, Layout.REAL, "c23", None)) == 3
    build(tmp_path, "labels.csv")
    with pytest.raises(TrainingError, match=r"holds a labels\.csv"):
        detect(tmp_path)


def test_a_table_of_paths_or_video_ids(tmp_path, caplog):
    rows = [
        "video_id,label,group,person",
        "in\\a.mp4,real,g,ann",
        "./v12,fake",
        "v13,fake",
        "v14,real",
    ]
    build(tmp_path, "in/a.mp4", "in/v12.webm", "v13.mp4", "v13.mov", **{"t.csv": "\n".join(rows)})
    assert listed(tmp_path / "t.csv", Layout.CSV, "label", "source", "people") == {
        "a.mp4": (0, "g", ("ann",)),
        "v12.webm": (1, "", ()),
    }
    assert "line 4, is left out: several files are named 'v13'" in caplog.text
    assert "line 5, is left out: no file is named 'v14'" in caplog.text
