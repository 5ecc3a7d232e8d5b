from hypothesis import given
from hypothesis import strategies as st

from facesift.schemas.job import Job
from facesift.worker.delivery.backlog import QUANTUM_S, Backlog
from facesift.worker.delivery.records import Origin, Task
from facesift.worker.delivery.silence import Silence


def task(offset, video_id=None, sequence=None, partition=0):
    job = Job(video_id=video_id or str(offset), sequence=sequence)
    return Task(Origin(partition, offset, 0), job)


def filled(count, slots=4):
    backlog = Backlog(slots)
    for offset in range(count):
        backlog.add(task(offset), size=10)
    return backlog


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from("abc")), min_size=1), st.randoms())
def test_a_commit_never_passes_an_unfinished_job_and_a_video_keeps_its_order(records, random):
    backlog, offset, unfinished = Backlog(4), 0, {}
    for step, video_id in records:  # Offsets can have gaps.
        offset += step
        unfinished[offset] = video_id
        backlog.add(task(offset, video_id), size=1)
    running = []
    while unfinished:
        running += iter(lambda: backlog.take(0), None)
        ticket = running.pop(random.randrange(len(running)))
        assert backlog.committable() == {0: min(unfinished)}
        same_video = [at for at, name in unfinished.items() if name == ticket.task.job.video_id]
        assert ticket.task.origin.offset == min(same_video)
        if random.random() < 0.3 and not ticket.spent_s:
            backlog.put_back(ticket, 1)
        else:
            backlog.finish(ticket)
            del unfinished[ticket.task.origin.offset]
    assert (backlog.committable(), backlog.jobs, backlog.bytes) == ({0: offset + 1}, 0, 0)


def test_a_result_from_before_a_revocation_commits_nothing():
    backlog = filled(2)
    stale = backlog.take(0)
    backlog.revoke([0])
    assert (backlog.committable(), backlog.jobs, backlog.bytes) == ({}, 0, 0)
    assert not backlog.may_go_on(stale, 0)
    backlog.add(task(0))
    backlog.finish(stale)
    assert backlog.committable() == {0: 0}


def test_long_files_leave_half_of_the_slots_to_short_jobs_and_take_turns():
    backlog = filled(4)
    files = [backlog.take(0) for _ in range(4)]
    assert all(backlog.may_go_on(ticket, QUANTUM_S - 1) for ticket in files)
    for ticket, stays in zip(files, [True, True, False, False], strict=True):
        assert backlog.may_go_on(ticket, QUANTUM_S) == stays
        if not stays:
            backlog.put_back(ticket, QUANTUM_S)
    assert backlog.take(QUANTUM_S) is None
    backlog.add(task(4))
    backlog.add(task(5, sequence=0))
    assert [backlog.take(QUANTUM_S).task.origin.offset for _ in range(2)] == [5, 4]

    assert not backlog.may_go_on(files[0], 3 * QUANTUM_S)
    backlog.put_back(files[0], 3 * QUANTUM_S)
    assert backlog.take(3 * QUANTUM_S) is files[2]


def test_a_slow_download_leaves_its_slot_to_another_job():
    backlog = filled(4, slots=2)
    slow, _ = backlog.take(0), backlog.take(0)
    slow.task.fetching.set()
    assert backlog.take(0.5) is None
    assert (backlog.take(2).task.origin.offset, backlog.take(2)) == (2, None)


def test_a_suspect_runs_alone():
    backlog = filled(3)
    suspect, other = backlog.take(0), backlog.take(0)
    suspect.alone = True
    backlog.put_back(suspect, 0)
    assert backlog.take(0) is None
    assert not backlog.may_go_on(other, 0)
    backlog.finish(other)
    assert (backlog.take(0), backlog.take(0)) == (suspect, None)
    backlog.finish(suspect)
    assert backlog.take(0).task.origin.offset == 2


def test_a_job_that_meets_an_outage_backs_off_while_others_go_on():
    backlog = filled(2)
    ticket = backlog.take(0)
    backlog.put_back(ticket, 0, outage=True)
    backlog.finish(backlog.take(0))
    assert (backlog.take(0.1), backlog.committable()) == (None, {0: 0})
    assert backlog.take(1) is ticket


def test_a_stream_is_abandoned_only_when_nothing_of_it_can_be_queued():
    silence, lane = Silence(60), (0, "v")

    def abandoned(now_s, end, position, held=False):
        return silence.abandoned(now_s, {0: end}, {0: position}, lambda _: held)

    silence.heard([lane], 0)
    assert not abandoned(59, 5, 5)
    assert not abandoned(61, 5, 5, held=True)
    silence.restart(61)
    assert not abandoned(120, 5, 5)
    assert not abandoned(121, 9, 5)
    # A partition that never catches up still ends the stream.
    assert abandoned(122, 99, 9) == {lane: 9}
    assert not abandoned(999, 99, 99)
