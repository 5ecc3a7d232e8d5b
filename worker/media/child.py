"""The decoder process: requests and open files come in on the socket that is its standard input."""

import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, BinaryIO

import av

from facesift.worker.errors import JobError
from facesift.worker.media.damage import DemuxerLog
from facesift.worker.media.process import HEADER_BYTES
from facesift.worker.media.reader import Reader
from facesift.worker.media.request import Progress, Request

AHEAD_BYTES = 48 * 2**20
"""How far decoding runs ahead of the pipeline: six samples of 720p, with their followers."""

_HEARTBEAT_S = 0.2


class Replies:
    """Sends from a thread of its own, so that decoding goes on while the pipeline is busy."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._sender = ThreadPoolExecutor(1)
        self._unsent: list[Future[None]] = []
        self.sent_at = time.monotonic()

    def send(self, progress: Progress, pixels: Any = b"", **fields: Any) -> None:
        header = json.dumps({"progress": vars(progress), **fields}).encode().ljust(HEADER_BYTES)
        view = memoryview(pixels)
        self._unsent.append(self._sender.submit(self._write, header, view))
        while len(self._unsent) > min(max(AHEAD_BYTES // (view.nbytes + 1), 1), 32):
            self._unsent.pop(0).result()
        self.sent_at = time.monotonic()

    def send_picture(self, progress: Progress, picture: av.VideoFrame, **fields: Any) -> None:
        plane = picture.planes[0]
        self.send(
            progress, plane, picture=(picture.height, picture.width, plane.line_size), **fields
        )

    def _write(self, header: bytes, pixels: memoryview) -> None:
        self._channel.sendall(header)
        if pixels:
            self._channel.sendall(pixels)


def answer(request: Request, file: BinaryIO, replies: Replies, log: DemuxerLog) -> None:
    def heartbeat() -> None:
        if time.monotonic() - replies.sent_at > _HEARTBEAT_S:
            replies.send(progress)

    progress = Progress()
    try:
        for track, time_s, burst in Reader(request, progress, log, heartbeat).samples(file):
            sample, *followers = burst
            for follower in followers:
                replies.send_picture(progress, follower)
            replies.send_picture(progress, sample, sample={"time_s": time_s, "track": track})
    except JobError as error:
        replies.send(progress, done=True, error=(error.code, error.message))
    except Exception as error:  # PyAV raises all manner of things on a malformed file.
        cause = getattr(error, "strerror", None) or ascii(error)[:100]
        message = f"The file cannot be read as video or a picture: {cause}."
        replies.send(progress, done=True, error=("unreadable", message))
    else:
        replies.send(progress, done=True)


def main() -> None:
    # A service manager signals every process; the parent decides when this one has finished.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    channel = socket.socket(fileno=0)
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**21)
    requests: SimpleQueue[tuple[Request, int]] = SimpleQueue()

    def listen() -> None:
        # On a thread, so that even a hung decoder ends with its parent.
        try:
            while (message := socket.recv_fds(channel, 4096, 1))[0]:
                requests.put((Request(**json.loads(message[0])), message[1][0]))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    replies, log = Replies(channel), DemuxerLog()
    while True:
        request, descriptor = requests.get()
        # FFmpeg gets no file name, so that it goes by the content alone.
        with os.fdopen(descriptor, "rb", buffering=0) as file:
            answer(request, file, replies, log)


if __name__ == "__main__":
    main()
