"""`facesift worker`, wrapped so that a test can make it die or freeze between two steps.

A file such as `SIGKILL-saved-segment` in the working folder is an order. The first worker to reach
that point with that kind of task takes the file and sends itself the signal.
"""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

from facesift.worker.cli.worker import worker
from facesift.worker.delivery.examiner import Examiner
from facesift.worker.delivery.group import Group
from facesift.worker.delivery.order import Courier
from facesift.worker.delivery.publisher import Publisher
from facesift.worker.delivery.redis_store import RedisStore

current = threading.local()


def reached(point, kind=None):
    for number in (signal.SIGKILL, signal.SIGSTOP):
        with suppress(FileNotFoundError):
            Path(f"{number.name}-{point}-{kind or current.kind}").unlink()
            os.kill(os.getpid(), number)


def wrap(owner, name, before=None, after=None):
    original = getattr(owner, name)

    def wrapped(self, *arguments, **keywords):
        if before:
            before(*arguments)
        result = original(self, *arguments, **keywords)
        if after:
            after(*arguments)
        return result

    setattr(owner, name, wrapped)


def begin(ticket):
    current.kind = "segment" if ticket.task.streamed else "file"


def examining(task, _entry, refusal):
    reached("loaded")
    if task.job.metadata.get("poison") and not refusal:
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    wrap(Courier, "deliver", before=begin)
    wrap(Examiner, "examine", before=examining)
    wrap(RedisStore, "save", lambda *_: reached("examined"), lambda *_: reached("saved"))
    wrap(Publisher, "__call__", after=lambda _: reached("published"))
    wrap(Group, "commit", after=lambda offsets: offsets and reached("committed", "any"))
    worker()
