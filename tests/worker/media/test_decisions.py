"""How a video is stored does not change what `scan` decides, and a cut one is never clear."""

import pytest

from deploy.demo import forged
from deploy.samples import film, picture
from facesift.worker.scan import scan
from tests import clips
from tests.worker.media.reading import remux

SIZE, FPS = (320, 240), 6


def uneven(path, frames):
    """A burst of frames, and then a crawl."""
    return clips.write(
        path, frames, times=[0, 0.02, 0.04, 0.06, 0.3, 0.4, 0.5, 0.9, 1, 1.3, 1.7, 1.9]
    )


def storages(folder, image):
    fields = film(image, picture("astronaut")[1], 4 * FPS, SIZE, 2 * FPS, face=0.5)
    frames = fields[::2]
    folder.mkdir()
    return [
        clips.write(folder / "plain.mp4", frames, FPS),
        clips.write_turned(folder / "90.mp4", frames, 90, fps=FPS),
        clips.write_turned(folder / "180.mp4", frames, 180, fps=FPS),
        clips.write_turned(folder / "mirrored.mp4", frames, 0, mirror=True, fps=FPS),
        clips.write_turned(folder / "270-mirrored.mp4", frames, 270, mirror=True, fps=FPS),
        clips.write_anamorphic(folder / "anamorphic.mp4", frames, FPS),
        clips.write_hdr(folder / "pq.mp4", frames, "pq", FPS),
        clips.write_hdr(folder / "hlg.mp4", frames, "hlg", FPS),
        clips.write_interlaced(folder / "interlaced.ts", fields, FPS),
        uneven(folder / "uneven.mkv", frames),
    ]


@pytest.mark.parametrize("forgery", [False, True])
def test_storage_does_not_change_the_decision(tmp_path, forgery):
    image = forged("astronaut") if forgery else picture("astronaut")[0]
    plain, *others = scan(storages(tmp_path / "clips", image))
    assert plain.decision == ("fake" if forgery else "clear")
    for verdict in others:
        assert verdict.decision == plain.decision, verdict.video_id
        assert (verdict.media.width, verdict.media.height) == SIZE
        assert len(verdict.people) == 1


def test_stills_and_gifs_get_a_verdict(tmp_path):
    frames = clips.portrait(seconds=0.4)
    clips.write(tmp_path / "a.gif", frames, codec="gif", pix_fmt="rgb8")
    for name in ("a.jpg", "a.png"):
        clips.write(tmp_path / name, frames)
    assert [verdict.score is not None for verdict in scan(tmp_path)] == [True] * 3


def test_no_truncated_file_is_clear(tmp_path):
    for index, frames in enumerate((clips.portrait(), clips.scenery())):
        for suffix, flags in {"mp4": {"movflags": "faststart"}, "mkv": {}, "ts": {}}.items():
            path = clips.write(tmp_path / f"{index}.{suffix}", frames, container_options=flags)
            data = path.read_bytes()
            path.write_bytes(data[: len(data) * 3 // 4 | 1])
    verdicts = list(scan(tmp_path))
    assert len(verdicts) == 6
    assert all(v.decision in ("review", "fake") and "incomplete" in v.reasons for v in verdicts)


def test_a_face_on_a_second_video_track_is_judged(tmp_path):
    main = clips.write(tmp_path / "main.mp4", clips.scenery(1, (480, 360)))
    second = clips.write(tmp_path / "second.mp4", clips.portrait(seconds=1))
    (verdict,) = scan(remux(tmp_path / "both.mp4", main, second))
    assert verdict.media.width == 480 and verdict.score is not None
