"""The tasks that a worker holds: which runs next, and how far each partition may be committed.

Tasks of one video run in order; others run side by side. The methods take the time as an argument.
"""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from facesift.worker.delivery.records import Task

# A file that has run for this long is a long one, and long ones share half of the slots.
QUANTUM_S = 5.0
MAX_BACKOFF_S = 10.0
# A download that has lasted this long leaves its slot to another task.
SLOW_FETCH_S = 1.0

Lane = tuple[int, str]


@dataclass(eq=False)
class Ticket:
    task: Task
    size: int = 0
    spent_s: float = 0.0
    started_s: float = 0.0
    long: bool = False
    outages: int = 0
    not_before_s: float = 0.0
    # Workers have died with it, so it runs with no other task that could take the blame.
    alone: bool = False
    revoked: bool = False

    @property
    def lane(self) -> Lane:
        return self.task.origin.partition, self.task.job.video_id

    def busy(self, now_s: float) -> bool:
        return not self.task.fetching.is_set() or now_s - self.started_s < SLOW_FETCH_S


class Backlog:
    """Thread-safe. `changed` is notified when anything but time could let `take` give a task."""

    def __init__(self, slots: int) -> None:
        self.changed = threading.Condition()
        self.draining = False
        self.jobs = self.bytes = 0
        self._slots, self._long_slots = slots, slots // 2
        self._lanes: dict[Lane, deque[Ticket]] = {}
        self._ready: list[Ticket] = []
        self._running: set[Ticket] = set()
        self._unfinished: dict[int, dict[int, None]] = {}
        self._positions: dict[int, int] = {}

    def add(self, task: Task, size: int = 0) -> None:
        ticket = Ticket(task, size)
        partition, offset, _ = task.origin
        with self.changed:
            if not task.silence:
                self._unfinished.setdefault(partition, {})[offset] = None
                self._positions[partition] = offset + 1
            self.jobs += 1
            self.bytes += size
            lane = self._lanes.setdefault(ticket.lane, deque())
            lane.append(ticket)
            if len(lane) == 1:
                self._ready.append(ticket)
                self.changed.notify()

    def reach(self, partition: int, position: int) -> None:
        """Notes that every job before `position` has been added."""
        with self.changed:
            self._positions[partition] = position

    def committable(self) -> dict[int, int]:
        """For each partition, the offset before which every job is finished."""
        with self.changed:
            return {
                partition: next(iter(self._unfinished.get(partition, ())), position)
                for partition, position in self._positions.items()
            }

    def holds(self, lane: Lane) -> bool:
        with self.changed:
            return lane in self._lanes

    def idle(self) -> bool:
        with self.changed:
            return not self._running

    def revoke(self, partitions: Iterable[int]) -> None:
        """Forgets their tasks. A running one stops at its next chance, and commits nothing."""
        gone = set(partitions)
        with self.changed:
            for partition in gone:
                self._unfinished.pop(partition, None)
                self._positions.pop(partition, None)
            for lane in [lane for lane in self._lanes if lane[0] in gone]:
                for ticket in self._lanes.pop(lane):
                    ticket.revoked = True
                    self.jobs -= 1
                    self.bytes -= ticket.size
            self._ready = [ticket for ticket in self._ready if not ticket.revoked]
            self.changed.notify_all()

    def take(self, now_s: float) -> Ticket | None:
        with self.changed:
            if ticket := self._next(now_s):
                self._ready.remove(ticket)
                self._running.add(ticket)
                ticket.started_s = now_s
            return ticket

    def _next(self, now_s: float) -> Ticket | None:
        if self.draining or any(ticket.alone for ticket in self._running):
            return None
        if sum(ticket.busy(now_s) for ticket in self._running) >= self._slots:
            return None
        ready = self._due(now_s)
        if suspect := next((ticket for ticket in ready if ticket.alone), None):
            return None if self._running else suspect
        if segment := next((ticket for ticket in ready if ticket.task.streamed), None):
            return segment
        parked = [ticket for ticket in ready if ticket.long]
        if parked and sum(ticket.long for ticket in self._running) < self._long_slots:
            return min(parked, key=lambda ticket: ticket.spent_s)
        return next((ticket for ticket in ready if not ticket.long), None)

    def _due(self, now_s: float) -> list[Ticket]:
        return [ticket for ticket in self._ready if ticket.not_before_s <= now_s]

    def may_go_on(self, ticket: Ticket, now_s: float) -> bool:
        """Asked by a file that has just saved its progress, which also clears it of suspicion."""
        with self.changed:
            if ticket.alone:
                ticket.alone = False
                self.changed.notify_all()
            ready = self._due(now_s)
            if ticket.revoked or self.draining or any(other.alone for other in ready):
                return False
            # Each turn is as long as all before it, so a file is fetched again only a few times.
            turn_s = now_s - ticket.started_s
            if turn_s < max(QUANTUM_S, ticket.spent_s):
                return True
            ticket.long = True
            behind = (other.long and 2 * other.spent_s < ticket.spent_s + turn_s for other in ready)
            return sum(other.long for other in self._running) <= self._long_slots and not any(
                behind
            )

    def put_back(self, ticket: Ticket, now_s: float, *, outage: bool = False) -> None:
        """After an outage it waits without its thread, as the outage may concern it alone."""
        with self.changed:
            self._running.remove(ticket)
            if outage:
                ticket.not_before_s = now_s + min(MAX_BACKOFF_S, 0.25 * 2 ** min(ticket.outages, 8))
                ticket.outages += 1
            else:
                ticket.spent_s += now_s - ticket.started_s
            if not ticket.revoked:
                self._ready.append(ticket)
            self.changed.notify_all()

    def finish(self, ticket: Ticket) -> None:
        with self.changed:
            self._running.remove(ticket)
            if not ticket.revoked:
                partition, offset, _ = ticket.task.origin
                if not ticket.task.silence:
                    del self._unfinished[partition][offset]
                self.jobs -= 1
                self.bytes -= ticket.size
                lane = self._lanes[ticket.lane]
                lane.popleft()
                if lane:
                    self._ready.append(lane[0])
                else:
                    del self._lanes[ticket.lane]
            self.changed.notify_all()
