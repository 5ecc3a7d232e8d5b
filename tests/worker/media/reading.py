"""What the media tests share."""

from contextlib import contextmanager

import av
import numpy as np
import pytest

from facesift.worker.errors import JobError
from facesift.worker.media import decode
from facesift.worker.settings.inputs import InputSettings


def read(path, settings=None, **options):
    """Decode a file. The result has `samples`, and their `times`."""
    with decode(path, settings or InputSettings(), **options) as decoding:
        decoding.samples = list(decoding)
    decoding.times = [frame.time_s for frame in decoding.samples]
    return decoding


def saved(folder, data):
    path = folder / "upload"
    path.write_bytes(data)
    return path


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


@contextmanager
def refused(code, match=None):
    with pytest.raises(JobError, match=match) as caught:
        yield caught
    assert caught.value.code == code


def remux(path, *sources, prepare=None, **options):
    """Copy the video of each source into one file, as its tracks."""
    with av.open(str(path), "w", container_options=options) as sink:
        inputs = [av.open(str(source)) for source in sources]
        tracks = [sink.add_stream_from_template(i.streams.video[0], opaque=True) for i in inputs]
        if prepare:
            prepare(*tracks)
        for source, track in zip(inputs, tracks, strict=True):
            with source:
                for packet in source.demux(video=0):
                    if packet.size:
                        packet.stream = track
                        sink.mux(packet)
    return path
