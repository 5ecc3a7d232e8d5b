"""kafka-python's traps, each sprung against the real broker.

Offsets never travel in a transaction here, so aborted ones cannot leak into the next. The fencing
gap concerns plain commits as well, and has its test.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from kafka import KafkaAdminClient

from facesift.worker.delivery import broker, group
from facesift.worker.delivery.group import Group
from tests.pool import eventually


class Member:
    def __init__(self, settings):
        self.records, self.revoked, self.threads = [], [], set()
        self.group = Group(settings, self.revoke)

    def revoke(self, partitions):
        self.revoked += partitions
        self.threads.add(threading.current_thread())

    def owned(self, room=100):
        """One turn of a worker's loop. `eventually` leaves a gap after it, as a busy one would."""
        self.records += self.group.poll(room)
        return set(self.group.survey()[0]) if self.group.stable else set()


@pytest.fixture
def join(pool):
    with ExitStack() as stack:

        def join():
            member = Member(pool.settings)
            stack.callback(member.group.close)
            return member

        yield join


def produce(pool, count):
    """`count` records in each of the two partitions."""
    producer = broker.Producer(pool.settings)
    for partition in [0, 1] * count:
        producer.kafka.send(pool.settings.videos_topic, b"x", partition=partition).get(30)
    producer.close()


def share(first, second, room=100):
    with ThreadPoolExecutor(1) as thread:
        done = threading.Event()

        def stay():
            while not done.is_set():
                first.owned(room)

        staying = thread.submit(stay)
        try:
            return eventually(second.owned)
        finally:
            done.set()
            staying.result()


def test_a_join_that_ends_between_polls_is_not_lost(pool, join, monkeypatch):
    monkeypatch.setattr(group, "POLL_MS", 1)  # Shorter than any join.
    member = join()
    assert eventually(member.owned) == {0, 1}

    # A leader that rejoins for changed metadata, and gives up waiting, would rebalance for good.
    with KafkaAdminClient(**broker.options(pool.settings)) as admin:
        admin.create_partitions({pool.settings.videos_topic: 3})
    with monkeypatch.context() as impatient:
        impatient.setattr(group, "JOIN_MS", 0)
        eventually(lambda: member.group._consumer.topics() and not member.owned())
    time.sleep(0.3)
    eventually(lambda: member.owned() == {0, 1, 2}, 60)


def test_a_revocation_commits_nothing_from_the_io_thread_and_keeps_the_other_place(pool, join):
    produce(pool, 2)
    first = join()
    eventually(lambda: first.owned() and len(first.records) == 4)
    first.group.commit({0: 1, 1: 1})
    first.owned(room=0)
    produce(pool, 1)

    second = join()
    (moved,) = share(first, second, room=0)
    assert first.revoked == [moved]
    assert threading.current_thread() not in first.threads
    assert len(first.records) == 4

    # The kept partition goes on from where it was paused, and the moved one from its commit.
    eventually(lambda: first.owned() and len(first.records) == 5)
    eventually(lambda: second.owned() and len(second.records) == 2)
    assert (first.records[4].partition, first.records[4].offset) == (1 - moved, 2)
    assert [record.offset for record in second.records] == [1, 2]


def test_an_evicted_member_cannot_commit_and_learns_that_it_lost_all(pool, join, monkeypatch):
    produce(pool, 2)
    monkeypatch.setattr(group, "MAX_POLL_INTERVAL_MS", 1500)
    stale = join()
    eventually(lambda: stale.owned() and len(stale.records) == 4)
    while stale.group.stable:
        time.sleep(0.1)
    assert len(stale.group._consumer.assignment()) == 2
    stale.group.commit({0: 2, 1: 2})
    assert pool.lag() == 4

    eventually(lambda: stale.owned() and len(stale.records) == 8)
    assert sorted(stale.revoked[:2]) == [0, 1]
