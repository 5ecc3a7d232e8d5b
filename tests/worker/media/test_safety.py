"""Damage is reported, limits hold, and a file can reach neither other files nor the worker."""

import os
import random
import signal

import av
import numpy as np
import pytest

from facesift.worker.errors import JobError
from facesift.worker.media import decode, process
from facesift.worker.settings.inputs import InputSettings
from tests import clips
from tests.worker.media.reading import read, refused, saved

FAST_START = {"container_options": {"movflags": "faststart"}}
ENCODINGS = {
    "index_first.mp4": FAST_START,
    "index_last.mp4": {},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {"codec": "libx265", **FAST_START},
    "a.mkv": {},
    "live.webm": {"codec": "libvpx-vp9", "container_options": {"live": "1"}},
    "a.ts": {},
    "a.flv": {},
    "a.avi": {"codec": "mpeg4"},
    "a.ogv": {"codec": "libvpx"},
    "a.wmv": {"codec": "wmv2"},
    "a.gif": {"codec": "gif", "pix_fmt": "rgb8"},
    "a.apng": {"codec": "apng", "pix_fmt": "rgb24"},
    "a.jpg": {},
    "a.png": {},
}


def passes_as_whole(path, settings=None):
    try:
        return read(path, settings).complete
    except JobError as error:
        assert error.code in ("unreadable", "no_video", "unsupported")
        return False


@pytest.fixture(scope="module")
def clip(tmp_path_factory, frames):
    return clips.write(tmp_path_factory.mktemp("clips") / "a.mp4", frames, **FAST_START)


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_truncated_file_is_never_complete(tmp_path, frames, name):
    data = clips.write(tmp_path / name, frames[:20], **ENCODINGS[name]).read_bytes()
    assert passes_as_whole(tmp_path / name)
    for cut in random.Random(0).sample(range(len(data) * 98 // 100), 10):
        assert not passes_as_whole(saved(tmp_path, data[:cut])), cut


@pytest.mark.parametrize("name", list(ENCODINGS)[:9])
def test_damage_is_reported_and_the_rest_is_examined(tmp_path, frames, name):
    data = bytearray(clips.write(tmp_path / name, frames * 2, **ENCODINGS[name]).read_bytes())
    start, end = len(data) * 30 // 100, len(data) * 40 // 100
    data[start:end] = bytes(end - start)
    result = read(saved(tmp_path, data))
    assert not result.complete and len(result.samples) >= 5


def test_frame_threads_hide_no_damage(tmp_path):
    data = clips.write(tmp_path / "a.ts", clips.portrait(size=(640, 360), seconds=1)).read_bytes()
    data = data[: 188 * 40] + data[188 * 45 :]
    assert not passes_as_whole(saved(tmp_path, data), InputSettings(decode_threads=4))


def test_a_stream_joined_between_keyframes_is_incomplete(tmp_path, frames):
    data = clips.write(tmp_path / "a.ts", frames).read_bytes()
    with av.open(str(tmp_path / "a.ts")) as container:
        third = [packet.pos for packet in container.demux()][2]
    assert not read(saved(tmp_path, data[: 188 * 3] + data[third:])).complete


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_audio_that_outlasts_the_video_is_not_damage(tmp_path, frames, name):
    def add_audio(video):
        audio = video.container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        video.container.mux(audio.encode(silence) + audio.encode())

    result = read(clips.write(tmp_path / name, frames[:15], prepare=add_audio))
    assert result.complete and result.decoded_s == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{other}\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["upload.mp4", "upload.m3u8"])
def test_a_playlist_reads_nothing(tmp_path, frames, script, name):
    other = clips.write(tmp_path / "other.ts", frames)
    (tmp_path / name).write_text(script.format(other=other))
    with pytest.raises(JobError) as caught:
        read(tmp_path / name)
    assert caught.value.code in ("unsupported", "unreadable")


def test_files_that_are_not_video(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with refused("not_found"):
        read(tmp_path / "missing.mp4")
    for path in (tmp_path, tmp_path / "pipe"):
        with refused("unreadable", "not a regular file"):
            read(path)
    with refused("unreadable", "empty"):
        read(saved(tmp_path, b""))
    with refused("unreadable", "cannot be read as video"):
        read(saved(tmp_path, b"<html>Not found</html>"))


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [
        ("max_bytes", 1000, "too_large"),
        ("max_pixels", 160 * 120 - 1, "too_many_pixels"),
        ("max_pixels", 1000, "too_many_pixels"),
        ("max_duration_s", 2.9, "too_long"),
        ("max_decode_s", 1e-9, "timeout"),
    ],
)
def test_limits_refuse_before_the_first_frame(clip, setting, value, code):
    settings = InputSettings(**{setting: value})
    with refused(code, setting.upper()), decode(clip, settings) as decoding:
        next(iter(decoding))


def test_a_file_at_the_limits_is_accepted(clip):
    limits = InputSettings(max_bytes=clip.stat().st_size, max_pixels=160 * 120, max_duration_s=3.01)
    assert read(clip, limits).complete


def test_limits_do_not_trust_headers(tmp_path, frames, clip):
    endless = clips.write(tmp_path / "live.webm", frames, **ENCODINGS["live.webm"])
    with refused("too_long"):
        read(endless, InputSettings(max_duration_s=2))

    data = bytearray(clips.write(tmp_path / "a.mkv", frames).read_bytes())
    duration = data.index(b"\x44\x89\x88") + 3
    data[duration : duration + 8] = np.array(1e9, ">f8").tobytes()
    assert read(saved(tmp_path, data)).decoded_s == pytest.approx(3, abs=0.01)

    small = clips.write(tmp_path / "a.ts", frames * 3).read_bytes()
    large = clips.write(tmp_path / "b.ts", clips.scenery(1, (640, 480))).read_bytes()
    with refused("too_many_pixels"):
        read(saved(tmp_path, small + large), InputSettings(max_pixels=100_000))
    with refused("too_many_pixels"):
        still = clips.write(tmp_path / "a.png", clips.scenery(0.1, (640, 480)))
        read(still, InputSettings(max_pixels=100_000))


@pytest.mark.parametrize(
    ("blow", "code"), [(signal.SIGKILL, "decoder_crashed"), (signal.SIGSTOP, "timeout")]
)
def test_a_crashed_or_hung_decoder_costs_one_job(clip, blow, code):
    read(clip)
    child = process._idle[-1].process
    child.send_signal(signal.SIGSTOP)
    with refused(code), decode(clip, InputSettings(decode_stall_s=0.5)) as decoding:
        child.send_signal(blow)
        list(decoding)
    assert child.poll() is not None
    assert read(clip).complete


def test_a_decoder_that_died_while_idle_costs_nothing(clip):
    read(clip)
    process._idle[-1].process.kill()
    process._idle[-1].process.wait()
    assert read(clip).complete


def test_leaving_early_does_not_leak_frames_into_the_next_file(clip):
    with decode(clip, InputSettings()) as decoding:
        next(iter(decoding))
    assert len(read(clip).samples) == 9


def test_decoders_are_reused_then_replaced(clip, monkeypatch):
    read(clip)
    child = process._idle[-1].process
    read(clip)
    assert process._idle[-1].process is child
    monkeypatch.setattr(process, "FILES_PER_PROCESS", 1)
    read(clip)
    assert child.poll() is not None
