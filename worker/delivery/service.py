"""The running worker: one thread reads and commits, and the others deliver tasks."""

import logging
import threading
import time
from typing import Any

from facesift.models.runtime import EngineError
from facesift.schemas.job import Job
from facesift.worker import logs, metrics
from facesift.worker.delivery.backlog import Backlog, Ticket
from facesift.worker.delivery.broker import Producer
from facesift.worker.delivery.examiner import Examiner
from facesift.worker.delivery.group import Group
from facesift.worker.delivery.order import Courier, PostponedError, open_streams
from facesift.worker.delivery.publisher import Publisher
from facesift.worker.delivery.records import GROUP_HEADER, Origin, Task, parse
from facesift.worker.delivery.silence import Silence
from facesift.worker.delivery.store import ConflictError, StateStore
from facesift.worker.errors import OutageError
from facesift.worker.health import Health
from facesift.worker.pipeline import Pipeline
from facesift.worker.settings import Settings

log = logging.getLogger(__name__)

SURVEY_S = 2.0
MAX_POLL_RECORDS = 100
# The spare ones wait for slow downloads.
THREADS_A_SLOT = 4


class Service:
    def __init__(
        self, settings: Settings, pipeline: Pipeline, store: StateStore, health: Health
    ) -> None:
        self._settings, self._store, self._health = settings, store, health
        self._slots = settings.concurrency or max(4, 2 * pipeline.jobs)
        self._backlog = Backlog(self._slots)
        self._silence = Silence(settings.stream_timeout_s)
        self._producer = Producer(settings)
        publish = Publisher(settings, self._producer)
        examiner = Examiner(settings, pipeline)
        self._courier = Courier(settings, store, examiner, publish, self._backlog, self._silence)
        self._adopted: set[int] = set()
        self._stop_at_s: float | None = None
        self._group = Group(settings, self._revoke)

    def stop(self) -> None:
        """Begins the drain. Takes no lock, so that a signal handler may call it."""
        self._backlog.draining = True
        self._stop_at_s = self._stop_at_s or time.monotonic() + self._settings.drain_s

    def run(self) -> None:
        """Returns after `stop`, once running tasks have ended or saved and all is committed."""
        for _ in range(self._slots * THREADS_A_SLOT):
            threading.Thread(target=self._work, daemon=True).start()
        surveyed_s = 0.0
        while not self._drained():
            try:
                self._read()
                self._group.commit(self._backlog.committable())
                if not self._group.stable:
                    self._silence.restart(time.monotonic())
                    self._health.report("joining the consumer group")
                    surveyed_s = 0.0
                elif time.monotonic() - surveyed_s >= SURVEY_S:
                    surveyed_s = time.monotonic()
                    self._survey()
                    self._health.report("draining" if self._stop_at_s else None)
            except OutageError as outage:
                log.warning("paused: %s", outage)
                metrics.OUTAGES.inc()
                self._silence.restart(time.monotonic())
                self._health.report(str(outage))
                time.sleep(0.5)
        self._group.commit(self._backlog.committable())
        self._courier.withdraw()
        self._group.close()
        self._producer.close()

    def _drained(self) -> bool:
        stop_at_s = self._stop_at_s
        return stop_at_s is not None and (self._backlog.idle() or time.monotonic() > stop_at_s)

    def _read(self) -> None:
        backlog, settings = self._backlog, self._settings
        full = backlog.draining or backlog.bytes >= settings.max_queued_bytes
        room = 0 if full else min(settings.max_queued_jobs - backlog.jobs, MAX_POLL_RECORDS)
        for record in self._group.poll(room):
            self._accept(record)
        metrics.IN_FLIGHT.set(backlog.jobs)

    def _accept(self, record: Any) -> None:
        group = self._settings.kafka_group.encode()
        if dict(record.headers).get(GROUP_HEADER, group) != group:
            return
        origin = Origin(record.partition, record.offset, record.timestamp)
        task = parse(origin, record.key, record.value, record.headers)
        self._backlog.add(task, len(record.value or b""))

    def _revoke(self, partitions: list[int]) -> None:
        self._backlog.revoke(partitions)
        self._adopted.difference_update(partitions)

    def _survey(self) -> None:
        """Checks both services, measures the lag, and ends the streams that have gone silent."""
        ends, positions = self._group.survey()
        for partition, position in positions.items():
            self._backlog.reach(partition, position)
        finished = self._backlog.committable()
        metrics.set_lag({n: max(0, ends[n] - finished[n]) for n in ends.keys() & finished.keys()})

        self._store.load("ready")
        for partition in ends.keys() - self._adopted:
            lanes = [(partition, one) for one in self._store.members(open_streams(partition))]
            self._silence.heard(lanes, time.monotonic())
            self._adopted.add(partition)
        silent = self._silence.abandoned(time.monotonic(), ends, positions, self._backlog.holds)
        for (partition, video_id), end in silent.items():
            self._backlog.add(Task(Origin(partition, end, 0), Job(video_id=video_id), silence=True))

    def _work(self) -> None:
        backlog = self._backlog
        while not backlog.draining:
            with backlog.changed:
                if not (ticket := backlog.take(time.monotonic())):
                    backlog.changed.wait(0.5)
                    continue
            with logs.about(ticket.task.job.video_id):
                self._deliver(ticket)

    def _deliver(self, ticket: Ticket) -> None:
        task = ticket.task
        try:
            self._courier.deliver(ticket)
        except (ConflictError, PostponedError):
            self._backlog.put_back(ticket, time.monotonic())
        except Exception as failure:
            # Whatever the job itself caused has become its verdict, so this is not its fault.
            unexpected = None if isinstance(failure, OutageError) else failure
            log.warning("will try again: %s", failure, exc_info=unexpected)
            metrics.OUTAGES.inc()
            if isinstance(failure.__cause__, EngineError):
                self._health.report_engine(str(failure))
            self._backlog.put_back(ticket, time.monotonic(), outage=True)
        else:
            self._health.report_engine(None)
            if not task.silence:
                kind = "segment" if task.streamed else "file"
                waited_s = time.time() - task.origin.timestamp_ms / 1000
                metrics.JOB_SECONDS.labels(kind).observe(max(0, waited_s))
