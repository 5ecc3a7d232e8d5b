"""Membership of the consumer group. One thread calls this, and stays inside `poll` nearly always.

No transactions are used: verdicts are delivered at least once, under ids that never change.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from facesift.worker.delivery import broker
from facesift.worker.settings import Settings

log = logging.getLogger(__name__)

POLL_MS = 100
JOIN_MS = 10_000
REQUEST_MS = 3000
MAX_POLL_INTERVAL_MS = 60_000


class _Listener(ConsumerRebalanceListener):
    """Runs on the client's I/O thread, where a commit raises and a wait stalls the heartbeats."""

    def __init__(self, revoke: Callable[[list[int]], None], assignor: Any) -> None:
        self._revoke, self._assignor = revoke, assignor

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        log.info("partitions assigned", extra={"facts": {"partitions": _numbers(assigned)}})

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        log.info("partitions revoked", extra={"facts": {"partitions": _numbers(revoked)}})
        self._revoke(_numbers(revoked))

    def on_partitions_lost(self, lost: Iterable[TopicPartition]) -> None:
        # The assignor would go on claiming them against their new owner.
        self._assignor.member_assignment = None
        self.on_partitions_revoked(lost)


def _numbers(partitions: Iterable[TopicPartition]) -> list[int]:
    return sorted(partition.partition for partition in partitions)


class Group:
    """Every method but `commit` and `close` raises `OutageError` while Kafka is unavailable."""

    def __init__(self, settings: Settings, revoke: Callable[[list[int]], None]) -> None:
        self._settings = settings
        self._committed: dict[int, int] = {}
        session_ms = round(settings.kafka_session_s * 1000)
        assignor = CooperativeStickyAssignor()
        with broker.reaching(settings):
            self._consumer = broker.consumer(
                settings,
                group_id=settings.kafka_group,
                partition_assignment_strategy=[assignor],
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(1000, session_ms // 4),
                max_poll_interval_ms=MAX_POLL_INTERVAL_MS,
                metadata_max_age_ms=30_000,
            )
            self._consumer.subscribe([settings.videos_topic], listener=_Listener(revoke, assignor))
        # kafka-python 3.0 discards a join that ends between two polls, and starts the whole group's
        # rebalance over. So a poll that begins a join waits for it, whatever its own timeout.
        coordinator = self._consumer._coordinator
        join = coordinator.ensure_active_group
        coordinator.ensure_active_group = lambda timeout_ms: join(JOIN_MS)

    @property
    def stable(self) -> bool:
        """False also once the group has evicted it, while `assignment()` still lists partitions."""
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    def poll(self, room: int) -> list[Any]:
        """At most `room` records. With no room it only stays in the group."""
        consumer = self._consumer
        if not self.stable:
            # A leader whose join outlasted even that wait would otherwise never take it up again.
            consumer._coordinator.request_rejoin()
        (consumer.resume if room > 0 else consumer.pause)(*consumer.assignment())
        with broker.reaching(self._settings):
            batches = consumer.poll(POLL_MS, max(room, 1))
        return [record for batch in batches.values() for record in batch]

    def commit(self, offsets: Mapping[int, int]) -> None:
        """A commit that fails is left to the next call, or to the next owner's replay."""
        self._committed = {n: at for n, at in self._committed.items() if n in offsets}
        moved = {n: at for n, at in offsets.items() if at != self._committed.get(n)}
        if not moved or not self.stable:
            return
        topic = self._settings.videos_topic
        request = {TopicPartition(topic, n): OffsetAndMetadata(at) for n, at in moved.items()}
        try:
            self._consumer.commit(request, timeout_ms=REQUEST_MS)
            self._committed |= moved
        except errors.KafkaError as error:
            log.debug("commit postponed: %s", error)

    def survey(self) -> tuple[dict[int, int], dict[int, int]]:
        """Where each owned partition ends now, and how far it has been read."""
        owned = self._consumer.assignment()
        with broker.reaching(self._settings):
            ends = self._consumer.end_offsets(list(owned), REQUEST_MS)
            positions = {one.partition: self._consumer.position(one, REQUEST_MS) for one in owned}
        known = {number: at for number, at in positions.items() if at is not None}
        return {one.partition: end for one, end in ends.items()}, known

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=REQUEST_MS)
