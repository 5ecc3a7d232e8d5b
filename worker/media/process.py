"""The pool of decoder processes. A crash or a hang in FFmpeg costs one job, not the worker."""

import atexit
import json
import os
import socket
import subprocess
import sys
from collections import deque
from contextlib import suppress
from typing import Any

from facesift.worker.errors import JobError

FILES_PER_PROCESS = 2000
"""A process is replaced after this many files, which bounds what a leak in a codec can cost."""

HEADER_BYTES = 512
"""Each reply is JSON padded to this length, then the pixels that it announces."""

_TICK_S = 0.25

# Otherwise glibc returns each frame's buffer to the kernel, and faults the next one in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}


class Decoder:
    """One child process and the socket to it."""

    ever_started = False

    def __init__(self) -> None:
        Decoder.ever_started = True
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_TICK_S)
        self._files = 0
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "facesift.worker.media.child"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | _KEEP_FREED_MEMORY,
                # Ctrl-C is for the parent, which may want to finish its jobs first.
                start_new_session=True,
            )

    def send(self, request: dict[str, Any], descriptor: int) -> None:
        self._files += 1
        with suppress(ConnectionError):  # The next read reports the crash.
            socket.send_fds(self._socket, [json.dumps(request).encode()], [descriptor])

    def read_header(self, stall_s: float) -> dict[str, Any]:
        header = bytearray(HEADER_BYTES)
        self.read_into(memoryview(header), stall_s)
        return json.loads(header)

    def read_into(self, buffer: memoryview, stall_s: float) -> None:
        # Counting ticks, not reading the clock, keeps a frozen machine from blaming the file.
        silent_s = 0.0
        while buffer:
            try:
                count = self._socket.recv_into(buffer)
            except TimeoutError:
                silent_s += _TICK_S
                if silent_s >= stall_s:
                    raise JobError("timeout", f"The decoder hung for {stall_s:g} s.") from None
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise JobError("decoder_crashed", "The decoder crashed on this file.")
            buffer, silent_s = buffer[count:], 0.0

    def release(self) -> None:
        """Offer the process, which has sent its last reply, to the next file."""
        if self._files < FILES_PER_PROCESS:
            _idle.append(self)
        else:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._socket.close()


_idle: deque[Decoder] = deque()
os.register_at_fork(after_in_child=_idle.clear)


def acquire() -> Decoder:
    with suppress(IndexError):
        while (decoder := _idle.pop()).process.poll() is not None:
            decoder.kill()
        return decoder
    return Decoder()


def warm() -> None:
    """Start the first decoder now, so that it is ready by the time the first file is."""
    if not Decoder.ever_started:
        Decoder().release()


@atexit.register
def _kill_idle() -> None:
    while _idle:
        _idle.pop().kill()
