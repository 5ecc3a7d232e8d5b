"""Cuts a live source into segments, at keyframes and without re-encoding."""

import io
import ssl
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Discard

from facesift.worker.errors import JobError
from facesift.worker.media.picture import orientation
from facesift.worker.media.reader import video_tracks
from facesift.worker.media.timeline import Timeline

_TS_CODECS = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"}

_MAX_SEGMENT_BYTES = 256 * 2**20

_EARLY_S = 0.05
"""A keyframe this close to a segment's length ends it, as timestamps are rounded and jitter."""


def segments(source: str, segment_s: float = 2.0, stall_s: float = 30.0) -> Iterator[bytes]:
    """Read an RTSP, RTMP or HLS URL, a file, or "-" for standard input, until it ends.

    Segments hold video alone and decode on their own. They are MPEG-TS, or Matroska where that
    cannot carry the codec or its rotation. Raises `JobError`, whose message omits the URL.
    """
    # FFmpeg 9.1 aborts when an HLS stream ends under a connection that it kept alive.
    options = {"rtsp_transport": "tcp", "tls_verify": "1", "http_persistent": "0"}
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    # A local producer may pause for as long as it likes.
    url, timeout = ("pipe:0", None) if source == "-" else (source, stall_s)
    try:
        with av.open(url, "r", container_options=options, timeout=timeout) as feed:
            stream = feed.streams.video[video_tracks(feed)[0]]
            muxer = None
            for packets in _groups(feed, stream, segment_s):
                muxer = muxer or _choose_muxer(stream, packets[0])
                yield _mux(stream, packets, muxer)
    except av.ExitError:
        raise JobError("timeout", f"The source sent nothing for {stall_s:g} s.") from None
    except av.FFmpegError as error:
        raise JobError("unreadable", f"Cannot read the source: {error.strerror}.") from None
    if muxer is None:
        raise JobError(
            "no_video", "The source ended before its first keyframe. A piped MP4 needs faststart."
        )


def _groups(
    feed: InputContainer, stream: av.VideoStream, segment_s: float
) -> Iterator[list[av.Packet]]:
    if stream.codec_context is None:
        raise JobError("unsupported", "There is no decoder for the video's codec.")
    for other in feed.streams:
        other.discard = Discard.default if other is stream else Discard.all
    timeline = Timeline(stream)
    group: list[av.Packet] = []
    size, began_s, stalled = 0, 0.0, None
    try:
        for packet in feed.demux(stream):
            if not packet.size or not (group or packet.is_keyframe):
                continue
            if packet.is_keyframe and timeline.length_s - began_s >= segment_s - _EARLY_S and group:
                yield group
                group, size, began_s = [], 0, timeline.length_s
            timeline.stamp(packet)
            group.append(packet)
            if (size := size + packet.size) > _MAX_SEGMENT_BYTES:
                raise JobError("too_large", "The source has too few keyframes to be cut.")
    except av.ExitError as error:
        stalled = error
    except OSError:
        pass  # An RTMP or RTSP server ends a stream by closing the connection.
    if group:
        yield group
    if stalled:
        raise stalled


def _choose_muxer(stream: av.VideoStream, keyframe: av.Packet) -> str:
    codec, turned = stream.codec_context, False
    with suppress(av.FFmpegError):
        turned = any(map(orientation, codec.decode(keyframe) + codec.decode(None)))
    return "mpegts" if codec.name in _TS_CODECS and not turned else "matroska"


def _mux(template: av.VideoStream, packets: list[av.Packet], muxer: str) -> bytes:
    # RTSP and Matroska carry no decoding times, so make some that rise and precede each frame's.
    shown = [packet.pts or 0 for packet in packets]
    decoded = sorted(shown)
    for index in range(1, len(decoded)):
        decoded[index] = max(decoded[index], decoded[index - 1] + 1)
    delay = max(dts - pts for dts, pts in zip(decoded, shown, strict=True))
    buffer = io.BytesIO()
    with av.open(buffer, "w", muxer) as sink:
        stream = sink.add_stream_from_template(template, opaque=True)
        for packet, dts in zip(packets, decoded, strict=True):
            packet.stream, packet.dts = stream, dts - delay
            sink.mux(packet)
    return buffer.getvalue()
