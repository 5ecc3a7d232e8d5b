"""Clips for tests, made from the public-domain pictures that scikit-image and Matplotlib ship.

A clip is a list of RGB frames, so `a + b` is a cut.
"""

import io
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import skimage.data

from deploy.samples import film, picture
from facesift.worker.live import segments


def portrait(who="astronaut", seconds=2.0, size=(320, 240), fps=15, face=0.4):
    """A gently moving "astronaut" or "hopper"; `face` is the face's share of the frame's height."""
    return film(*picture(who), round(seconds * fps), size, fps, face)


@cache
def _coffee():
    return skimage.data.coffee()


def scenery(seconds=2.0, size=(320, 240), fps=15):
    """A gently moving picture with no face."""
    return film(_coffee(), (250, 150, 350, 250), round(seconds * fps), size, fps, 0.3)


def tile(*clips, columns=2):
    """Clips of one size side by side, in rows of `columns`; spare cells are black."""

    def grid(cells):
        cells = [*cells, *[np.zeros_like(cells[0])] * (-len(cells) % columns)]
        return np.vstack([np.hstack(cells[i : i + columns]) for i in range(0, len(cells), columns)])

    return [grid(cells) for cells in zip(*clips, strict=True)]


def write(
    path,
    frames,
    fps=15,
    codec="libx264",
    *,
    pix_fmt="yuv420p",
    times=None,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encode frames, with a keyframe each second. The suffix chooses the container, or a still.

    `times` are the frames' seconds, for a variable rate. `prepare(stream)` runs before encoding.
    """
    path = Path(path)
    if path.suffix in (".jpg", ".png"):
        cv2.imwrite(str(path), frames[0][..., ::-1])
        return path
    defaults = {
        "libx264": {"preset": "ultrafast", "crf": "18", "bf": "2", "coder": "1"},
        "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=1"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20"},
    }
    with av.open(str(path), "w", container_options=container_options or {}) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream(codec, rate=rate)
        frames = [
            av.VideoFrame.from_ndarray(np.ascontiguousarray(f), "rgb24")
            if isinstance(f, np.ndarray)
            else f
            for f in frames
        ]
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        stream.codec_context.pix_fmt = pix_fmt
        stream.codec_context.options = {
            "g": str(round(fps)),
            **defaults.get(codec, {}),
            **(options or {}),
        }
        stream.codec_context.thread_count = 1
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, frame in enumerate(frames):
            frame.pts = index if times is None else round(times[index] * 1000)
            frame.time_base = 1 / rate if times is None else Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def split(path, segment_s=1.0, fragmented=False):
    """MPEG-TS segments cut at keyframes; or, `fragmented`, [init, fragment, fragment, ...]."""
    if not fragmented:
        return list(segments(str(path), segment_s))
    buffer = io.BytesIO()
    options = {
        "movflags": "frag_keyframe+empty_moov+default_base_moof+skip_trailer",
        "min_frag_duration": str(round((segment_s - 0.01) * 1e6)),
    }
    with av.open(str(path)) as source, av.open(buffer, "w", "mp4", options) as sink:
        stream = sink.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                sink.mux(packet)
    data, parts = buffer.getvalue(), [b""]
    while data:
        length = int.from_bytes(data[:4])
        if data[4:8] == b"moof":
            parts.append(b"")
        parts[-1] += data[:length]
        data = data[length:]
    return parts


def write_turned(path, frames, degrees=0, mirror=False, fps=15):
    """Stored on its side or mirrored, with a display matrix that puts it right."""
    stored = [np.rot90(image[:, ::-1] if mirror else image, -degrees // 90) for image in frames]
    return write(path, stored, fps, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirror))


def write_anamorphic(path, frames, fps=15):
    """Stored at three quarters of its width, as HDV is."""

    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    squeezed = [cv2.resize(f, None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA) for f in frames]
    return write(path, squeezed, fps, prepare=prepare)


def write_interlaced(path, frames, fps=15):
    """Each stored frame weaves two of these, so give twice as many."""
    woven = [image.copy() for image in frames[::2]]
    for image, later in zip(woven, frames[1::2], strict=True):
        image[::2] = later[::2]
    return write(path, woven, fps, options={"x264-params": "bff=1"})


def write_hdr(path, frames, curve, fps=15):
    """As 10-bit "pq" or "hlg" in BT.2020, with white at 203 cd/m² (ITU-R BT.2408)."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]

    def signal(image):
        nits = 203 * (image / np.float32(255)) ** 2.4 @ np.float32(to_bt2020).T
        if curve == "pq":
            y = (nits / 10000) ** 0.1593017578125
            return ((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y)) ** 78.84375
        luminance = np.maximum(nits @ np.float32([0.2627, 0.678, 0.0593]) / 1000, 1e-9)
        scene = nits / 1000 * luminance[..., None] ** (-1 / 6)
        high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)

    def encode(image):
        frame = av.VideoFrame.from_ndarray((signal(image) * 65535).astype(np.uint16), "rgb48le")
        return frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")

    def prepare(stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries = {"pq": 16, "hlg": 18}[curve], 9
        codec.colorspace, codec.color_range = 9, 1

    # These curves give skin fewer code values, so the same quality needs a lower rate factor.
    encoded, options = [encode(image) for image in frames], {"crf": "8"}
    return write(path, encoded, fps, pix_fmt="yuv420p10le", options=options, prepare=prepare)
