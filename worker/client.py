"""Submits jobs and reads verdicts. Imports neither torch nor the decoder.

with Client() as client, client.verdicts() as verdicts:
    client.submit(Job(video_id="v123", uri="s3://uploads/v123.mp4"))
    print(next(verdict for verdict in verdicts if verdict.video_id == "v123").decision)
"""

import math
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import ValidationError

from facesift.schemas.job import Job
from facesift.schemas.verdict import Verdict
from facesift.worker.delivery import broker
from facesift.worker.delivery.broker import TooLargeError
from facesift.worker.delivery.records import encode
from facesift.worker.errors import SetupError
from facesift.worker.settings import Settings

__all__ = ["Client", "Job", "TooLargeError", "Verdict"]

REMEMBERED_VERDICTS = 100_000


class Client:
    """Raises `OutageError` while Kafka is unavailable. Submitting is thread-safe."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        broker.ensure_topics(settings, settings.videos_topic, settings.verdicts_topic)
        self._producer = broker.Producer(settings)

    def submit(self, job: Job, content: bytes | None = None) -> None:
        """Returns once Kafka has the job. `content` is the video, for a job without a `uri`."""
        value, headers = encode(job, content)
        self._producer.send(self.settings.videos_topic, job.video_id.encode(), value, headers)

    def submit_stream(self, job: Job, segments: Iterable[bytes]) -> None:
        """Sends each segment as soon as it is cut, and an end mark after the last."""
        sequence = -1
        for sequence, segment in enumerate(segments):
            self.submit(job.model_copy(update={"sequence": sequence}), segment)
        self.submit(job.model_copy(update={"sequence": sequence + 1, "final": True}))

    @contextmanager
    def verdicts(
        self, *, from_start: bool = False, timeout_s: float | None = None
    ) -> Iterator[Iterator[Verdict]]:
        """The verdicts published from entering on, without repeats. Enter it before submitting.

        Raises `TimeoutError` if they are still being read after `timeout_s`.
        """
        with broker.reading(self.settings, self.settings.verdicts_topic) as (consumer, ends):
            if not from_start:
                for partition, end in ends.items():
                    consumer.seek(partition, end)
            yield self._read(consumer, math.inf if timeout_s is None else timeout_s)

    def _read(self, consumer: Any, timeout_s: float) -> Iterator[Verdict]:
        seen: OrderedDict[str, None] = OrderedDict()
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            for batch in consumer.poll(200).values():
                for verdict in map(self._parse, batch):
                    if verdict.verdict_id not in seen:
                        seen[verdict.verdict_id] = None
                        if len(seen) > REMEMBERED_VERDICTS:
                            seen.popitem(last=False)
                        yield verdict
        raise TimeoutError(f"no verdict after {timeout_s:g} s: is a worker running?")

    def _parse(self, record: Any) -> Verdict:
        try:
            return Verdict.model_validate_json(record.value or b"")
        except ValidationError:
            raise SetupError(
                f"{record.topic} holds a record that is no verdict of this version: upgrade "
                "facesift, or correct FACESIFT_VERDICTS_TOPIC"
            ) from None

    def close(self) -> None:
        self._producer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
