"""Which frames are sampled, and what time they are given."""

from functools import partial
from itertools import groupby

import av
import numpy as np
import pytest

from facesift.worker.settings.inputs import InputSettings
from tests import clips
from tests.worker.media.reading import difference, read, remux, saved

THIRDS = [i / 3 for i in range(9)]

ENCODINGS = {
    "h264.mp4": {"options": {"bf": "3", "b-pyramid": "normal"}},
    "open_gop.ts": {"options": {"x264-params": "open-gop=1"}},
    "h264.flv": {},
    "hevc.mp4": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265"},
    "live.webm": {"codec": "libvpx-vp9", "container_options": {"live": "1"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
}


@pytest.fixture(scope="module", params=ENCODINGS)
def encoded(request, tmp_path_factory, frames):
    path = tmp_path_factory.mktemp("clips") / request.param
    return clips.write(path, frames * 2, 25, **ENCODINGS[request.param])


def same(samples, expected):
    assert [f.time_s for f in samples] == [f.time_s for f in expected]
    for a, b in zip(samples, expected, strict=True):
        assert np.array_equal([a.image, *a.followers], [b.image, *b.followers])


@pytest.mark.parametrize("followers", [0, 2])
def test_samples_are_those_of_a_full_decode(encoded, followers):
    with av.open(str(encoded)) as container:
        every = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    firsts = [next(slot) for _, slot in groupby(range(len(every)), lambda i: i * 3 // 25)]
    result = read(encoded, followers=bool(followers))
    assert result.complete and result.decoded_s == pytest.approx(3.6, abs=0.01)
    assert result.times == pytest.approx([i / 25 for i in firsts], abs=0.001)
    for sample, i in zip(result.samples, firsts, strict=True):
        assert np.array_equal([sample.image, *sample.followers], every[i : i + 1 + followers])


@pytest.mark.parametrize(
    ("fps", "steps"), [(15, []), (24, [1, 2]), (29.97, [1, 2]), (60, [2, 4]), (120, [3, 6])]
)
def test_followers_are_about_a_thirtieth_of_a_second_apart(tmp_path, frames, fps, steps):
    path = clips.write(tmp_path / "a.mkv", frames, fps)
    with av.open(str(path)) as container:
        every = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    first = read(path, followers=True).samples[0]
    assert np.array_equal(first.followers, [every[step] for step in steps])


def test_a_sample_too_near_the_end_comes_alone(tmp_path, frames):
    result = read(clips.write(tmp_path / "a.mp4", frames[:12], 30), followers=True)
    assert [len(sample.followers) for sample in result.samples] == [2, 0]


@pytest.mark.parametrize("start_s", [0.1, 1.0, 1.36, 2.05, 3.0, 3.5, 9])
def test_resuming_gives_the_rest_of_a_full_pass(encoded, start_s):
    whole, rest = (read(encoded, start_s=each, followers=True) for each in (0, start_s))
    same(rest.samples, [f for f in whole.samples if f.time_s >= start_s])
    assert (rest.width, rest.decoded_s, rest.complete) == (160, whole.decoded_s, True)


def test_frame_threads_change_nothing(tmp_path):
    path = clips.write(tmp_path / "a.mp4", clips.portrait(size=(640, 360), fps=30), 30)
    one, four = (
        partial(read, path, InputSettings(decode_threads=n), followers=True) for n in (1, 4)
    )
    same(four().samples, one().samples)
    same(four(start_s=1.5).samples, one().samples[5:])


@pytest.mark.parametrize("fragmented", [False, True])
def test_segments_continue_one_grid(tmp_path, frames, fragmented):
    path = clips.write(tmp_path / "a.mp4", frames * 2, 25, options={"g": "13"})
    parts = clips.split(path, 0.5, fragmented)
    init = parts.pop(0) if fragmented else b""
    times, clock_s = [], 0.0
    for part in parts:
        result = read(saved(tmp_path, init + part), clock_s=clock_s)
        assert result.complete
        times += [clock_s + time_s for time_s in result.times]
        clock_s += result.decoded_s
    assert len(parts) == 7 and clock_s == pytest.approx(3.6)
    assert times == pytest.approx(read(path).times)


def test_any_encoding_survives_being_cut_into_segments(tmp_path, encoded):
    clock_s, count = 0.0, 0
    for part in clips.split(encoded):
        result = read(saved(tmp_path, part), clock_s=clock_s)
        assert result.complete
        clock_s, count = clock_s + result.decoded_s, count + len(result.samples)
    assert clock_s == pytest.approx(3.6, abs=0.01) and count >= 10


def test_variable_frame_rate_is_sampled_by_time(tmp_path, frames):
    times = [i / 60 for i in range(40)] + [2.0, 2.1, 2.5, 20.0, 20.1]
    result = read(clips.write(tmp_path / "a.mp4", frames, times=times))
    assert result.complete and result.times == pytest.approx([0, 0.333, 2, 2.5, 20])


def test_times_count_from_the_first_frame(tmp_path, frames):
    result = read(clips.write(tmp_path / "a.mkv", frames, times=[114 + i / 15 for i in range(45)]))
    assert result.times == pytest.approx(THIRDS, abs=0.002)


def test_frames_hidden_by_an_edit_list_do_not_count(tmp_path, frames):
    source = clips.write(tmp_path / "source.mp4", frames)
    result = read(remux(tmp_path / "a.mp4", source, output_ts_offset="-0.8"))
    assert result.complete and result.decoded_s == pytest.approx(2.2, abs=0.01)
    assert difference(result.samples[0].image, frames[12]) < 5


@pytest.mark.parametrize("name", ["a.h264", "a.avi"])
def test_missing_timestamps_are_made_up(tmp_path, frames, name):
    result = read(clips.write(tmp_path / name, frames))
    assert result.complete and result.times == pytest.approx(THIRDS, abs=0.14)
    same(read(tmp_path / name, start_s=2.1).samples, [f for f in result.samples if f.time_s >= 2.1])


def test_constant_timestamps_are_made_up(tmp_path, frames):
    data = bytearray(clips.write(tmp_path / "a.ivf", frames, codec="libvpx-vp9").read_bytes())
    offset = 32
    while offset < len(data):
        data[offset + 4 : offset + 12] = bytes(8)
        offset += 12 + int.from_bytes(data[offset : offset + 4], "little")
    assert read(saved(tmp_path, data)).times == pytest.approx(THIRDS, abs=0.01)


@pytest.mark.parametrize("second", [{}, {"output_ts_offset": "5000"}, {"mpegts_start_pid": "300"}])
def test_joined_transport_streams_are_examined_throughout(tmp_path, frames, second):
    first = clips.write(tmp_path / "a.ts", frames * 3).read_bytes()
    rest = clips.write(tmp_path / "b.ts", frames, container_options=second).read_bytes()
    result = read(saved(tmp_path, first + rest))
    assert result.times[:36] == pytest.approx([i / 3 for i in range(36)], abs=0.01)
