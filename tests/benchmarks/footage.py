"""Benchmark videos, joined and tiled from real clips in FACESIFT_TEST_DATA, made once."""

import csv
import os
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from platformdirs import user_cache_path

FPS = 25
LOOP_S = 5
# Width, height and a bit rate at which phones and editors upload.
SIZES = {"480p": (854, 480, 2.5e6), "720p": (1280, 720, 5e6), "1080p": (1920, 1080, 8e6)}
# File, start in seconds, and where the middle of a 16:9 band lies in its height.
LANDSCAPE = ("flickr_new_face_video-90.mp4", 11.5, 0.6)
SOURCE_S = 3
# FairFace's ages have been through a spreadsheet, which made dates of the children's.
ADULTS = {"20-29", "30-39", "40-49", "50-59", "60-69", "more than 70"}


def clips_folder():
    if "FACESIFT_TEST_DATA" not in os.environ:
        raise SystemExit("Set FACESIFT_TEST_DATA to the folder that holds clips/.")
    return Path(os.environ["FACESIFT_TEST_DATA"]) / "clips"


def real_clips():
    return sorted(path for path in clips_folder().iterdir() if path.suffix != ".csv")


@cache
def speakers():
    """Every real 1080p clip of FaceForensics++, by name: nobody picked them, or tuned for them."""
    folder = clips_folder().with_name("forgeries")
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["set"] == "faceforensics"]
    paths = sorted(folder / row["path"] for row in rows if row["label"] == "real")
    return [(path, 0, 0.5) for path in paths if len(next(pictures(path, FPS))) == 1080]


def work_folder():
    folder = user_cache_path("facesift-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def video(size, faces, seconds):
    """H.264 with 0, 1 or 4 faces. Longer ones repeat the first five seconds."""
    path = work_folder() / f"{size}-{faces}-faces-{seconds}-s.mp4"
    if not path.exists():
        partial = path.with_suffix(".partial.mp4")
        if seconds == LOOP_S:
            _encode(partial, size, faces)
        else:
            joined([video(size, faces, LOOP_S)] * (seconds // LOOP_S), partial)
        partial.replace(path)
    return path


def pictures(name, fps, start_s=0):
    """A clip's upright pictures at a steady rate."""
    with av.open(str(clips_folder() / name)) as container:
        due = None
        for frame in container.decode(video=0):
            due = frame.time + start_s if due is None else due
            while frame.time >= due - 1e-3:
                due += 1 / fps
                yield np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)


def _band(source, width, height):
    """The source's first seconds in 16:9, played back and forth for ever."""
    name, start_s, middle = source
    there = []
    for picture in islice(pictures(name, FPS, start_s), SOURCE_S * FPS):
        rows = picture.shape[1] * 9 // 16
        top = max(0, int(middle * len(picture) - rows / 2))
        band = picture[top : top + rows]
        there.append(cv2.resize(band, (width, height), interpolation=cv2.INTER_CUBIC))
    return cycle(there + there[-2:0:-1])


def _encode(path, size, faces):
    width, height, bit_rate = SIZES[size]
    if faces < 4:
        frames = _band(speakers()[0] if faces else LANDSCAPE, width, height)
    else:
        bands = (_band(each, width // 2, height // 2) for each in speakers()[1:])
        cells = zip(*bands, strict=True)
        frames = (np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in cells)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "g": str(2 * FPS)})
        stream.codec_context.width, stream.codec_context.height = width, height
        stream.codec_context.bit_rate = int(bit_rate)
        stream.codec_context.thread_type = "FRAME"
        for picture in islice(frames, LOOP_S * FPS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def joined(sources, path):
    """Videos of one encoding, end to end, without encoding them again."""
    with av.open(str(path), "w") as sink:
        stream, frames = None, 0
        for source in sources:
            with av.open(str(source)) as container:
                stream = stream or sink.add_stream_from_template(container.streams.video[0])
                shift = round(frames / FPS / float(container.streams.video[0].time_base))
                for packet in container.demux(video=0):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream, frames = stream, frames + 1
                        sink.mux(packet)
