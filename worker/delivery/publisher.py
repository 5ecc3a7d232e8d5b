"""Publishes answers, and makes a verdict fit a topic that finds it too large."""

import logging
from collections.abc import Iterator

from facesift.schemas.dead_letter import DeadLetter
from facesift.schemas.verdict import Person, Reason, Span, Verdict
from facesift.worker import metrics
from facesift.worker.delivery.broker import Producer, TooLargeError
from facesift.worker.delivery.entry import Answer
from facesift.worker.errors import OutageError
from facesift.worker.settings import Settings

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, settings: Settings, producer: Producer) -> None:
        self._settings, self._producer = settings, producer

    def __call__(self, answer: Answer) -> None:
        """Returns once Kafka has acknowledged it all. Whoever sees an error finds its letter."""
        if answer.dead_letter:
            letter = DeadLetter.model_validate_json(answer.dead_letter)
            bare = letter.model_copy(update={"job": None}).model_dump_json()
            forms = iter([answer.dead_letter, bare])
            self._send(self._settings.dead_letters_topic, letter.video_id, forms)
            metrics.DEAD_LETTERS.labels(letter.error.code).inc()
        for text in answer.verdicts:
            verdict = Verdict.model_validate_json(text)
            self._send(self._settings.verdicts_topic, verdict.video_id, shrinking(text))
            metrics.count(verdict)
            facts = {"verdict_id", "sequence", "final", "decision", "score", "reasons", "error"}
            level = logging.INFO if verdict.final or verdict.error else logging.DEBUG
            log.log(level, "verdict", extra={"facts": verdict.model_dump(include=facts)})

    def _send(self, topic: str, video_id: str, forms: Iterator[str]) -> None:
        for form in forms:
            try:
                return self._producer.send(topic, video_id.encode(), form.encode())
            except TooLargeError:
                continue
        raise OutageError(f"{topic} refuses even the barest message: raise its max.message.bytes")


def shrinking(text: str) -> Iterator[str]:
    """The verdict, then ever shorter forms of it. The decision and the score never change."""
    yield text
    verdict = Verdict.model_validate_json(text)
    verdict.reasons.append(Reason.DETAILS_DROPPED)
    verdict.people = sorted(map(_outline, verdict.people), key=lambda person: -(person.score or 0))
    while verdict.people:
        yield verdict.model_dump_json()
        del verdict.people[len(verdict.people) // 2 :]
    yield verdict.model_dump_json()
    yield verdict.model_copy(update={"metadata": {}}).model_dump_json()


def _outline(person: Person) -> Person:
    seen = [Span(start_s=span.start_s, end_s=person.seen[-1].end_s) for span in person.seen[:1]]
    return person.model_copy(update={"seen": seen, "forged": person.forged[:16]})
