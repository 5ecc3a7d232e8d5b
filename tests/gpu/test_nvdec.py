"""Decoding on a real GPU: `make test-gpu`."""

import os

import pytest

from facesift.worker.media import reader
from facesift.worker.media.damage import DemuxerLog
from facesift.worker.media.picture import render
from facesift.worker.media.request import Progress, Request
from tests import clips
from tests.worker.media.reading import difference

pytestmark = pytest.mark.skipif(
    not os.environ.get("FACESIFT_TEST_GPU"), reason="run `make test-gpu`"
)


def samples(path, nvdec):
    request, progress = Request(3, 0, 0, 0, True, 2**24, 60, 1, nvdec), Progress()
    with path.open("rb") as file:
        bursts = reader.Reader(request, progress, DemuxerLog(), lambda: None).samples(file)
        found = {time_s: [each.to_ndarray() for each in burst] for _, time_s, burst in bursts}
    return found, progress


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9"])
def test_nvdec_gives_the_pictures_that_software_decoding_does(codec, tmp_path, monkeypatch):
    frames = clips.portrait(size=(640, 360), fps=25)
    path = clips.write(tmp_path / "clip.mp4", frames, 25, codec)
    software, progress = samples(path, nvdec=False)

    def from_the_gpu(frame, aspect):
        assert frame.format.name == "cuda"
        return render(frame, aspect)

    monkeypatch.setattr(reader, "_NVDEC_BYTES", 0)
    monkeypatch.setattr(reader, "render", from_the_gpu)
    hardware, their_progress = samples(path, nvdec=True)
    assert (hardware.keys(), their_progress) == (software.keys(), progress)
    for time_s, burst in software.items():
        for ours, theirs in zip(burst, hardware[time_s], strict=True):
            assert difference(ours, theirs) == 0
