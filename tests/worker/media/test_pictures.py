"""However a picture is stored, it comes out as a player shows it."""

import io

import av
import numpy as np
import pytest
from av.stream import Disposition
from PIL import Image, ImageOps

from tests import clips
from tests.worker.media.reading import difference, read, refused, remux, saved


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_display_matrix_is_applied(tmp_path, frames, degrees, mirror):
    result = read(clips.write_turned(tmp_path / "a.mp4", frames[:2], degrees, mirror))
    assert (result.width, result.height) == (160, 120)
    assert difference(result.samples[0].image, frames[0]) < 5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_exif_orientation_is_applied(tmp_path, frames, name, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(frames[0]).save(tmp_path / name, exif=exif, quality=95)
    with Image.open(tmp_path / name) as photo:
        shown = np.array(ImageOps.exif_transpose(photo))
    assert difference(read(tmp_path / name).samples[0].image, shown) < 4


def test_an_animated_webp_is_read_throughout(tmp_path, frames):
    first, *others = (Image.fromarray(frame) for frame in (frames[0], ~frames[0], frames[0] // 2))
    first.save(tmp_path / "a.webp", append_images=others, duration=400, lossless=True)
    result = read(tmp_path / "a.webp")
    assert (result.times, result.complete) == ([0, 0.4, 0.8], True)
    assert difference(result.samples[1].image, ~frames[0]) < 1


def test_pixels_are_made_square(tmp_path, frames):
    result = read(clips.write_anamorphic(tmp_path / "a.mp4", frames[:2]))
    assert (result.width, result.height) == (160, 120)
    assert difference(result.samples[0].image, frames[0]) < 5


@pytest.mark.parametrize("curve", ["pq", "hlg"])
def test_hdr_is_tone_mapped(tmp_path, frames, curve):
    path = clips.write_hdr(tmp_path / "a.mp4", frames[:6], curve)
    with av.open(str(path)) as container:
        washed_out = next(container.decode(video=0)).to_ndarray(format="rgb24")
    first, second = read(path).samples
    white = 0.7 ** (1 / 2.4)
    assert difference(washed_out, frames[0] * white) > 5
    assert difference(first.image, frames[0] * white) < 4
    assert difference(second.image, frames[5] * white) < 4


def test_interlaced_frames_lose_their_comb(tmp_path, frames):
    moved = np.roll(frames[0], 8, axis=1)
    path = clips.write_interlaced(tmp_path / "a.ts", [frames[0], moved] * 3)
    with av.open(str(path)) as container:
        combed = next(container.decode(video=0)).to_ndarray(format="rgb24")
    image = read(path).samples[0].image
    assert difference(image[::2], image[1::2]) < difference(combed[::2], combed[1::2]) / 2
    assert difference(image, frames[0]) < difference(combed, frames[0]) * 0.6


@pytest.mark.parametrize("degrees", [0, 90])
@pytest.mark.parametrize(("matrix", "tag", "span"), [("ITU709", 1, 1), ("ITU601", 6, 2)])
def test_colour_tags_are_honoured(tmp_path, matrix, tag, span, degrees):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, span
        stream.set_display_rotation(degrees)

    green = np.full((64, 64, 3), (30, 220, 40), np.uint8)
    frame = av.VideoFrame.from_ndarray(green, "rgb24")
    frame = frame.reformat(format="yuv422p", dst_colorspace=matrix, dst_color_range=span)
    path = clips.write(tmp_path / "a.mp4", [frame], pix_fmt="yuv422p", prepare=prepare)
    assert difference(read(path).samples[0].image, green) < 2


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p", "yuv420p10le", "bgra"])
def test_odd_sizes_and_pixel_formats(tmp_path, frames, pix_fmt):
    odd = frames[0][:119, :157]
    image = read(clips.write(tmp_path / "a.mkv", [odd], codec="ffv1", pix_fmt=pix_fmt))
    image = image.samples[0].image
    assert image.flags.c_contiguous and image.flags.writeable
    assert difference(image, odd) < 4


def test_each_frame_keeps_its_own_size(tmp_path, frames):
    small = clips.write(tmp_path / "a.h264", frames[:15]).read_bytes()
    large = clips.write(tmp_path / "b.h264", clips.portrait(seconds=1)).read_bytes()
    result = read(saved(tmp_path, small + large))
    assert (result.width, result.height, result.complete) == (160, 120, True)
    assert [f.image.shape[1] for f in result.samples] == [160] * 3 + [320] * 3


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "CMYK", {}),
        ("a.jpg", "L", {}),
        ("a.jpg", "RGB", {"icc_profile": bytes(300_000)}),
        ("a.png", "RGBA", {}),
        ("a.png", "P", {}),
        ("a.gif", "P", {}),
        ("a.webp", "RGB", {}),
        ("a.avif", "RGB", {"speed": 10}),
        ("a.bmp", "RGB", {}),
        ("a.tiff", "RGB", {}),
    ],
)
def test_stills(tmp_path, frames, name, mode, options):
    Image.fromarray(frames[0]).convert(mode).save(tmp_path / name, **options)
    with Image.open(tmp_path / name) as photo:
        shown = np.array(photo.convert("RGB"))
    result = read(tmp_path / name)
    assert result.complete and result.times == [0]
    assert difference(result.samples[0].image, shown) < 4


def test_what_a_phone_appends_to_a_photo_is_not_damage(tmp_path, frames):
    photo, gain_map = io.BytesIO(), io.BytesIO()
    Image.fromarray(frames[0]).save(photo, "JPEG")
    Image.fromarray(frames[0][::4, ::4, 0]).save(gain_map, "JPEG")
    motion = clips.write(tmp_path / "a.mp4", frames).read_bytes()
    for trailer in (gain_map.getvalue() + motion, motion, gain_map.getvalue() * 3):
        result = read(saved(tmp_path, photo.getvalue() + trailer))
        assert result.complete and [f.image.shape for f in result.samples] == [(120, 160, 3)]


def test_bare_motion_jpeg_is_a_video(tmp_path, frames):
    photo = clips.write(tmp_path / "a.jpg", frames).read_bytes()
    assert len(read(saved(tmp_path, photo * 25)).samples) == 3


def test_animated_gif(tmp_path, frames):
    result = read(clips.write(tmp_path / "a.gif", frames[:20], 10, "gif", pix_fmt="rgb8"))
    assert (result.complete, result.decoded_s, len(result.samples)) == (True, 2, 6)


def test_cover_art_is_not_the_video(tmp_path, frames):
    def prepare(cover, *_):
        cover.disposition = Disposition.attached_pic

    cover = clips.write(tmp_path / "cover.jpg", clips.scenery(0.1))
    video = clips.write(tmp_path / "video.mp4", frames)
    result = read(remux(tmp_path / "a.mp4", cover, video, prepare=prepare))
    assert result.width == 160 and {f.track for f in result.samples} == {0}


def test_every_video_track_is_examined_the_largest_first(tmp_path, frames):
    small = clips.write(tmp_path / "small.mp4", frames[:15])
    large = clips.write(tmp_path / "large.mp4", clips.scenery(1))
    path = remux(tmp_path / "a.mp4", small, large)
    result = read(path)
    assert (result.width, result.decoded_s, result.complete) == (320, 1, True)
    assert [f.track for f in result.samples] == [0, 0, 0, 1, 1, 1]
    assert difference(result.samples[3].image, frames[0]) < 5

    resumed = read(path, start_track=1, start_s=0.3)
    assert (resumed.width, resumed.decoded_s, resumed.complete) == (320, 1, True)
    assert [(f.track, f.time_s) for f in resumed.samples] == [(1, t) for t in result.times[4:]]
    with refused("too_many_tracks"):
        read(remux(tmp_path / "b.mp4", *[small] * 9))


def test_tags_that_are_not_utf8(tmp_path, frames):
    path = clips.write(
        tmp_path / "a.mkv", frames, prepare=lambda s: s.metadata.update(title="cafX")
    )
    assert read(saved(tmp_path, path.read_bytes().replace(b"cafX", b"caf\xe9"))).complete
