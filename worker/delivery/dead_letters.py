"""Lists dead letters and submits their jobs again."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing

from kafka import TopicPartition
from pydantic import ValidationError

from facesift.schemas.dead_letter import DeadLetter
from facesift.worker.delivery import broker
from facesift.worker.delivery.records import GROUP_HEADER
from facesift.worker.settings import Settings

log = logging.getLogger(__name__)


def waiting(settings: Settings) -> list[DeadLetter]:
    """The letters that have not been replayed, oldest first."""
    topic = settings.dead_letters_topic
    broker.ensure_topics(settings, topic)
    letters: dict[str, DeadLetter] = {}
    with broker.reading(settings, topic) as (consumer, ends):
        for record in broker.up_to(consumer, ends):
            try:
                letter = DeadLetter.model_validate_json(record.value or b"")
            except ValidationError:
                log.warning("%s holds a record that is no dead letter of this version", topic)
                continue
            if letter.replayed or letter.verdict_id not in letters:
                letters[letter.verdict_id] = letter
    unplayed = (letter for letter in letters.values() if not letter.replayed)
    return sorted(unplayed, key=lambda letter: (letter.submitted_at, letter.offset))


def replay(settings: Settings, letters: Iterable[DeadLetter]) -> Iterator[tuple[DeadLetter, bool]]:
    """Copies each letter's record to the end of the jobs topic, unless Kafka has dropped it."""
    topic = settings.videos_topic
    with (
        closing(broker.Producer(settings)) as producer,
        broker.reading(settings, topic) as (consumer, ends),
    ):
        for letter in letters:
            place = TopicPartition(letter.topic, letter.partition)
            record = None
            if letter.offset < ends.get(place, 0):
                consumer.assign([place])
                consumer.seek(place, letter.offset)
                record = next(broker.up_to(consumer, {place: letter.offset + 1}), None)
            # The timestamp differs if the topic has been made anew.
            wanted = (letter.offset, round(letter.submitted_at.timestamp() * 1000))
            if record is None or (record.offset, max(record.timestamp, 0)) != wanted:
                yield letter, False
                continue
            headers = [(name, value or b"") for name, value in record.headers]
            marked = dict(headers) | {GROUP_HEADER: settings.kafka_group.encode()}
            producer.send(topic, record.key, record.value or b"", marked.items())
            mark = letter.model_copy(update={"replayed": True, "job": None}).model_dump_json()
            producer.send(settings.dead_letters_topic, letter.video_id.encode(), mark.encode())
            yield letter, True
