"""The real order of delivery, driven by hand: a memory store, and a list in place of Kafka."""

import itertools

from facesift.schemas.dead_letter import DeadLetter
from facesift.schemas.job import Job
from facesift.schemas.verdict import Verdict
from facesift.worker.delivery.backlog import Backlog
from facesift.worker.delivery.entry import Entry
from facesift.worker.delivery.examiner import Examiner
from facesift.worker.delivery.order import Courier
from facesift.worker.delivery.records import Origin, Task, encode, parse
from facesift.worker.delivery.silence import Silence
from tests.delivery.memory import MemoryStore


class Killed(BaseException):
    """Stands for the death of a worker."""


class Desk:
    def __init__(self, pipeline):
        self.pipeline, self.settings = pipeline, pipeline.settings
        self.store = MemoryStore()
        self.offsets = itertools.count()
        self.published, self.letters = [], []

    def task(self, content=None, partition=0, **fields):
        job = Job(**{"video_id": "v", **fields})
        origin = Origin(partition, next(self.offsets), 1000)
        return parse(origin, job.video_id.encode(), *encode(job, content))

    def silence(self):
        return Task(Origin(0, next(self.offsets), 0), Job(video_id="v"), silence=True)

    def courier(self):
        """A worker that shares nothing with any other but the store."""
        examiner = Examiner(self.settings, self.pipeline)
        return Courier(self.settings, self.store, examiner, self.publish, Backlog(4), Silence(1))

    def publish(self, answer):
        self.published += answer.verdicts
        if answer.dead_letter:
            self.letters.append(DeadLetter.model_validate_json(answer.dead_letter))

    def deliver(self, task, courier=None, alone=False):
        """The verdicts that this delivery published."""
        courier, before = courier or self.courier(), len(self.published)
        courier.backlog.add(task)
        ticket = courier.backlog.take(float("inf"))
        ticket.alone = alone
        courier.deliver(ticket)
        return [Verdict.model_validate_json(text) for text in self.published[before:]]

    def send(self, content=None, **fields):
        return self.deliver(self.task(content, **fields))

    def stream(self, parts, order=None, final=True, **fields):
        """Each segment goes to another worker. The one with the highest number is `final`."""
        verdicts = []
        for n in range(len(parts)) if order is None else order:
            last = final and n == len(parts) - 1
            verdicts += self.send(parts[n], sequence=n, final=last, **fields)
        return verdicts

    def entry(self, key="stream:v"):
        return Entry.from_bytes(self.store.load(key))
