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
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.options = {"g": str(round(fps)), **defaults.get(codec, {}), **(options or {})}
        stream.codec_context.thread_count = 1
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = index if times is None else round(times[index] * 1000)
            frame.time_base = 1 / rate if times is None else Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def split(path, segment_s=1.0, fragmented=False):
    """MPEG-TS segments cut at keyframes; or, `fragmented`, [init, fragment, fragment, ...]."""
    if not fragmented:
        from facesift.worker.live import segments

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
