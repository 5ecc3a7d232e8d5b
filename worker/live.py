"""Cuts a live source into MPEG-TS segments, at keyframes and without re-encoding."""

import io
from collections.abc import Iterator

import av

from facesift.worker.errors import JobError

_TIMEOUT_S = 15.0
_TS_CODECS = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"}


def segments(source: str, segment_s: float = 2.0) -> Iterator[bytes]:
    with av.open(source) as container:
        stream = container.streams.video[0]
        packets: list[av.Packet] = []
        for packet in container.demux(stream):
            if not packet.size:
                continue
            if (
                packets
                and packet.is_keyframe
                and (packet.pts - packets[0].pts) * stream.time_base >= segment_s - 0.01
            ):
                yield _mux(stream, packets)
                packets = []
            packets.append(packet)
        yield _mux(stream, packets)


def _mux(template: av.VideoStream, packets: list[av.Packet]) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mpegts") as sink:
        stream = sink.add_stream_from_template(template)
        for packet in packets:
            packet.stream = stream
            sink.mux(packet)
    return buffer.getvalue()
