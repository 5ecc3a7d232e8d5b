import os

import pytest

from facesift.worker.errors import OutageError
from facesift.worker.settings import Settings
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources import fetch, put, redact
from tests import clips
from tests.worker.media.reading import read, refused
from tests.worker.sources.fetching import get


@pytest.fixture
def uploads(tmp_path):
    for name in ("uploads/a #1?.mp4", "uploads-private/secret"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    return tmp_path / "uploads"


def test_an_allowed_file_is_read(uploads):
    path = uploads / "a #1?.mp4"
    (uploads / "link").symlink_to(path)
    for uri in (path.as_uri(), f"file://{path}", f"file://localhost{path}", f"file:{uploads}/link"):
        assert get(uri, allowed_paths=[uploads]) == b"uploads/a #1?.mp4"


def test_nothing_is_allowed_by_default(uploads, serve):
    server = serve()
    for uri in ((uploads / "a #1?.mp4").as_uri(), f"{server.url}/a", "s3://uploads/a"):
        with refused("not_allowed", "FACESIFT_ALLOWED_"):
            get(uri, s3_endpoint_url=server.url)
    assert server.requests == []


@pytest.mark.parametrize(
    "tail",
    [
        "-private/secret",
        "-private/missing",
        "/../uploads-private/secret",
        "/%2e%2e/x",
        "/out/secret",
    ],
)
def test_no_way_out_of_an_allowed_folder(uploads, tail):
    (uploads / "out").symlink_to(uploads.with_name("uploads-private"))
    with refused("not_allowed"):
        get(f"file://{uploads}{tail}", allowed_paths=[uploads])


def test_what_was_checked_is_what_is_decoded(uploads):
    path = clips.write(uploads / "a.mp4", clips.scenery(1))
    with fetch(path.as_uri(), InputSettings(allowed_paths=[uploads])) as checked:
        path.unlink()
        path.symlink_to(uploads.with_name("uploads-private") / "secret")
        assert read(checked).decoded_s == read(checked).decoded_s == 1


@pytest.mark.parametrize("uri", ["", "a.mp4", "/a.mp4", "ftp:a", "file://a.mp4", "file:///a%00b"])
def test_bad_uris(uploads, uri):
    with refused("bad_uri"):
        get(uri, allowed_paths=[uploads])


def test_lasting_failures_blame_the_job_and_a_missing_mount_does_not(uploads):
    os.mkfifo(uploads / "pipe")
    for name, code in {"no": "not_found", "pipe": "unreadable", "": "unreadable"}.items():
        with refused(code):
            get(f"file://{uploads}/{name}", allowed_paths=[uploads])
    with refused("too_large"):
        get(f"file://{uploads}/a #1?.mp4", allowed_paths=[uploads], max_bytes=3)
    with pytest.raises(OutageError, match="Mount it"):
        get(f"file://{uploads}/mount/a.mp4", allowed_paths=[uploads / "mount"])


def test_allow_lists_are_comma_separated(monkeypatch):
    monkeypatch.setenv("FACESIFT_ALLOWED_HOSTS", "a.example, *.b.example:8080,")
    monkeypatch.setenv("FACESIFT_ALLOWED_BUCKETS", "s3://uploads/,live")
    settings = Settings()
    assert settings.allowed_hosts == ["a.example", "*.b.example:8080"]
    assert settings.allowed_buckets == ["uploads", "live"]
    with pytest.raises(ValueError, match="without a scheme"):
        Settings(allowed_hosts="https://a.example")


def test_put_writes_to_a_folder(tmp_path):
    page = tmp_path / "new folder" / "page.html"
    put(page.as_uri(), b"first", InputSettings())
    put(str(page), b"second", InputSettings())
    assert page.read_bytes() == b"second" and list(page.parent.iterdir()) == [page]
    with pytest.raises(OutageError):
        put(str(page / "page.html"), b"", InputSettings())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://cdn.example/a.mp4?X-Amz-Signature=1#t", "https://cdn.example/a.mp4"),
        ("at rediss://:p@ss@redis:6379/0 now", "at rediss://redis:6379/0 now"),
        ("rtsp://admin:pa/ss#1@camera/main", "rtsp://camera/main"),
        (
            "https://token@a.example/x and http://b.example?k=1",
            "https://a.example/x and http://b.example",
        ),
        ("https://a.example:8443/@user/v.mp4", "https://a.example:8443/@user/v.mp4"),
        ("Is it there? mail me@example.com", "Is it there? mail me@example.com"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected
