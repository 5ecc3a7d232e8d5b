import pytest

from facesift.training.errors import TrainingError
from facesift.training.labels import read_labels

CLEAN = "path,label\nclips/café.mp4,real\n007,fake\n"


def read(tmp_path, content):
    (table := tmp_path / "labels.csv").write_bytes(content)
    return [
        (row.path(tmp_path).relative_to(tmp_path).as_posix(), row.label)
        for row in read_labels(table)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("/", "\\").encode(),
        ("sep=;\n" + CLEAN.replace(",", ";") + ";\n\n").encode(),
        ("Decisions, week 1\n\n" + CLEAN).encode(),
        'Decision , Video ID,note\nCLEAR , "clips/café.mp4","a, b"\nFake,007\n'.encode(),
        "path,label,decision\nclips/café.mp4,real,fake\n007,fake,review\n".encode(),
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == [("clips/café.mp4", 0), ("007", 1)]


def test_bad_rows_are_named_and_the_rest_go_on(tmp_path, caplog):
    rows = [
        "path,label,split",
        "a,real",
        "b,1",
        ",fake",
        "c,fake",
        "c,real",
        "a,real",
        "d,fake,dev",
    ]
    assert read(tmp_path, "\n".join(rows).encode()) == [("a", 0)]
    assert [message.partition(".csv, ")[2] for message in caplog.messages] == [
        "line 3, is left out: the label is '1', not real, clear or fake",
        "line 4, is left out: no path or video id",
        "lines 5 and 6, are left out: they label 'c' both real and fake",
        "line 8, is left out: the split is 'dev', not train, val or test",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.mp4,real\n", "no header"),
        (b"", "no header"),
        (b"path,label\n", "no usable row"),
        (b"PK\x03\x04\x14\x00\x81\x8d\x00", "not a text file"),
    ],
)
def test_an_unusable_table_is_refused(tmp_path, content, message):
    with pytest.raises(TrainingError, match=message):
        read(tmp_path, content)
