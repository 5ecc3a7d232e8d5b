"""Opens an untrusted file, chooses its video tracks and holds it to the limits."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import av
from av.codec.hwaccel import HWAccel
from av.container import Container, InputContainer
from av.stream import Discard, Disposition

from facesift.worker.errors import JobError
from facesift.worker.media.damage import DemuxerLog, is_cut_short
from facesift.worker.media.picture import displayed_size, render
from facesift.worker.media.request import Progress, Request
from facesift.worker.media.sampler import Burst, Sampler
from facesift.worker.media.timeline import Timeline

FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,h264,hevc,m4v,mpegvideo,obu,"
    "gif,apng,webp_anim,jpeg_pipe,mjpeg,png_pipe,webp_pipe,bmp_pipe,tiff_pipe,"
    "mp3,flac,wav,aac"  # Audio, to be able to say that it has no video.
)
"""Formats that hold their own data. Playlists and scripts, which name other files, are not here."""

MAX_TRACKS = 8

_OPTIONS = {
    "format_whitelist": FORMATS,
    "protocol_whitelist": "none",
    # Where transport streams were joined, follow the video to its new identifier.
    "merge_pmt_versions": "1",
}

# Each format and protocol takes only its own options, which PyAV warns of.
warnings.filterwarnings("ignore", "The demuxer did not use", module="facesift")

_NVDEC_BYTES = 8 * 2**20
"""Smaller files are left to the CPU, since each file needs a CUDA context of its own."""

_MAX_TRAILERS = 8

_NOT_VIDEO = Disposition.attached_pic | Disposition.timed_thumbnails
_TILE = Disposition.dependent

# Left to themselves, these decoders return a damaged picture without flagging it.
_SILENT_CODECS = {"hevc", "mjpeg"}


class Reader:
    def __init__(
        self, request: Request, progress: Progress, log: DemuxerLog, heartbeat: Callable[[], None]
    ) -> None:
        self._request = request
        self._progress = progress
        self._log = log
        self._heartbeat = heartbeat

    def samples(self, file: BinaryIO) -> Iterator[tuple[int, float, Burst]]:
        """Yield (track, time_s, displayed pictures), one video track after another."""
        self._log.clear()
        with self._open(file) as container:
            main, *others = video_tracks(container)
            if is_cut_short(file.fileno(), container.format.name):
                self._progress.complete = False
            overlong = (container.duration or 0) / av.time_base > self._request.max_duration_s
            if not overlong:
                yield from self._track(container, main, 0)
        if overlong:
            # Headers lie, so count the packets before refusing: far quicker than decoding.
            with self._open(file) as container:
                stream = container.streams.video[main]
                for _ in self._packets(container, stream, Timeline(stream)):
                    pass
            with self._open(file) as container:
                yield from self._track(container, main, 0)
        for track, index in enumerate(others, 1):
            with self._open(file) as container:
                yield from self._track(container, index, track)

    @contextmanager
    def _open(self, file: BinaryIO) -> Iterator[InputContainer]:
        size = os.fstat(file.fileno()).st_size
        if not size:
            raise JobError("unreadable", "The file is empty.")
        container = None
        if self._request.nvdec and size >= _NVDEC_BYTES and Path("/dev/nvidiactl").exists():
            with suppress(av.FFmpegError):  # The GPU is full, or its video driver is missing.
                # FFmpeg refuses the primary context once another library has begun to use it.
                cuda = HWAccel("cuda", options={"primary_ctx": "0"}, is_hw_owned=True)
                container = self._open_with(file, cuda)
        with container or self._open_with(file, None) as opened:
            yield opened

    def _open_with(self, file: BinaryIO, hwaccel: HWAccel | None) -> InputContainer:
        file.seek(0)
        try:
            return av.open(
                file,
                "r",
                container_options=_OPTIONS,
                options=self._decoder_limits(),
                hwaccel=hwaccel,
            )
        except av.ArgumentError:
            raise JobError(
                "unsupported", "The file is a playlist, or in a format that is not accepted."
            ) from None

    def _track(
        self, container: InputContainer, index: int, track: int
    ) -> Iterator[tuple[int, float, Burst]]:
        request, progress = self._request, self._progress
        stream = container.streams.video[index]
        if stream.codec_context is None:
            if not track:
                raise JobError("unsupported", "There is no decoder for the video's codec.")
            progress.complete = False
            return
        self._configure(stream)
        # An earlier track is passed over, which still gives its size and duration.
        passed_s = request.max_duration_s + 1 if track < request.start_track else 0.0
        start_s = request.start_s if track == request.start_track else passed_s
        timeline = Timeline(stream)
        sampler = Sampler(stream, timeline, request, start_s)
        aspect = stream.sample_aspect_ratio
        for time_s, burst in sampler.bursts(self._packets(container, stream, timeline)):
            frame = burst[0]
            if not progress.width:
                progress.width, progress.height = displayed_size(frame, aspect)
            if time_s is not None:
                self._check_pixels(*displayed_size(frame, aspect))
                self._note_damage(sampler, container)
                yield track, time_s, [render(each, aspect) for each in burst]
        self._note_damage(sampler, container)
        if self._log.saw_oversized_picture():
            raise self._too_many_pixels()
        if sampler.duration_s is not None:
            progress.decoded_s = max(progress.decoded_s, sampler.duration_s)
        elif track:
            progress.complete = False
        else:
            raise JobError("unreadable", f"No {stream.codec_context.name} frame could be decoded.")

    def _configure(self, stream: av.VideoStream) -> None:
        codec = stream.codec_context
        self._check_pixels(codec.width, codec.height)
        if _is_dolby_vision_alone(codec):
            raise JobError(
                "unsupported", "The video is Dolby Vision alone; send it as SDR, HDR10 or HLG."
            )
        codec.options.update(self._decoder_limits())
        if codec.name in _SILENT_CODECS:
            codec.options["err_detect"] = "explode"
        # Threads cost more than they save on small frames, and on a still.
        large = codec.width * codec.height >= 640 * 360 and not _is_still(stream.container)
        codec.thread_count = self._request.threads if large else 1
        codec.thread_type = "AUTO"

    def _decoder_limits(self) -> dict[str, str]:
        # The decoder counts padding too, so it gets slack, and samples are checked exactly.
        return {"max_pixels": str(min(self._request.max_pixels * 2, 2**31 - 1))}

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, timeline: Timeline
    ) -> Iterator[av.Packet]:
        for other in container.streams:
            other.discard = Discard.default if other is stream else Discard.all
        # AVI's demuxer passes over damage in silence, but its index lists every frame.
        due = len(stream.index_entries) if container.format.name == "avi" else 0
        packets = container.demux(stream)
        try:
            for packet in _without_trailers(packets) if _is_still(container) else packets:
                self._heartbeat()
                if packet.is_corrupt:
                    self._progress.complete = False
                if not packet.size:
                    continue
                timeline.stamp(packet)
                if timeline.length_s > (limit_s := self._request.max_duration_s):
                    raise JobError(
                        "too_long", f"The video is over {limit_s:g} s (FACESIFT_MAX_DURATION_S)."
                    )
                yield packet
                due -= 1
        except av.FFmpegError:
            self._progress.complete = False
        if due > 0:
            self._progress.complete = False

    def _note_damage(self, sampler: Sampler, container: InputContainer) -> None:
        if self._log.saw_lost_data(container.format.name) or sampler.damaged:
            self._progress.complete = False

    def _check_pixels(self, width: int, height: int) -> None:
        if width * height > self._request.max_pixels:
            raise self._too_many_pixels()

    def _too_many_pixels(self) -> JobError:
        return JobError(
            "too_many_pixels",
            f"A frame has over {self._request.max_pixels:,} pixels (FACESIFT_MAX_PIXELS).",
        )


def video_tracks(container: InputContainer) -> list[int]:
    """Positions in `streams.video`, the main track first: the largest of those that move."""
    streams = container.streams.video
    tracks = [i for i, stream in enumerate(streams) if not stream.disposition & _NOT_VIDEO]
    if not tracks:
        raise JobError("no_video", "The file holds no video or picture.")
    if any(streams[i].disposition & _TILE and streams[i].frames == 1 for i in tracks):
        raise JobError("unsupported", "The picture is a tiled HEIC or AVIF; send it as a JPEG.")
    if len(tracks) > MAX_TRACKS:
        raise JobError("too_many_tracks", f"The file has over {MAX_TRACKS} video tracks.")

    def rank(index: int) -> tuple[bool, int]:
        codec = streams[index].codec_context
        return streams[index].frames == 1, -codec.width * codec.height if codec else 0

    return sorted(tracks, key=rank)


def _is_dolby_vision_alone(codec: av.VideoCodecContext) -> bool:
    """With no layer in a standard colour space, FFmpeg gives the pictures in green and purple."""
    if not (record := codec.coded_side_data.get("dovi_conf")):
        return False
    profile, compatibility = record[2], record[7]
    return profile in (5, 10, 20) and not compatibility


def _is_still(container: Container) -> bool:
    return container.format.name.endswith("_pipe")


def _without_trailers(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """A phone appends a gain map, a preview or a clip to a photo. Many pictures make a video."""
    head = list(islice(packets, _MAX_TRAILERS + 2))
    yield from chain(head, packets) if len(head) > _MAX_TRAILERS + 1 else head[:1]
