"""Properties of a stream's bookkeeping, for any order of arrival."""

from hypothesis import given
from hypothesis import strategies as st

from facesift.schemas.verdict import Reason
from facesift.worker.delivery.entry import Entry
from facesift.worker.delivery.stream import MAX_DIGESTS, MAX_GAPS, Arrival, Stream


def feed(order, failing=()):
    """Takes two-second segments, through storage between each two. Gives each one's start."""
    stream, clock_s, starts = Stream(), 0.0, []
    for sequence in order:
        digest = str(sequence).encode()
        if stream.arrival(sequence, digest) is not Arrival.DUPLICATE:
            start_s = stream.admit(sequence, clock_s)
            clock_s = max(clock_s, start_s + 2)
            if sequence not in failing:
                stream.examined(sequence, digest, start_s + 2)
                starts.append((sequence, start_s))
        stream = Entry.from_bytes(Entry(stream=stream).to_bytes()).stream
    return stream, starts


@given(st.lists(st.integers(0, 12), min_size=1), st.sets(st.integers(0, 12), max_size=2))
def test_each_segment_counts_once_at_its_own_time_and_every_gap_is_known(order, failing):
    stream, starts = feed(order, failing)
    examined = set(order) - failing
    assert sorted(starts) == [(sequence, 2.0 * sequence) for sequence in sorted(examined)]
    missing = set(range(max(order) + 1)) - examined
    assert {n for gap in stream.gaps for n in range(gap.first, gap.last + 1)} == missing
    assert (Reason.SEGMENT_MISSING in stream.reasons) == bool(missing)


@given(st.permutations(range(6)))
def test_a_complete_stream_is_late_exactly_when_it_is_out_of_order(order):
    assert feed(order)[0].reasons == (set() if order == sorted(order) else {Reason.SEGMENT_LATE})


@given(st.integers(1, 5), st.integers(0, 8), st.booleans())
def test_new_content_is_never_taken_for_a_duplicate(length, sequence, ended):
    stream, _ = feed(range(length))
    stream.ended = ended
    arrival = stream.arrival(sequence, b"new")
    assert arrival is not Arrival.DUPLICATE
    assert (arrival is Arrival.RESTART) == (sequence == 0 or (ended and sequence < length))


def test_the_books_stay_small_and_never_understate_what_is_missing():
    stream, _ = feed(range(0, 1100, 2))
    assert (len(stream.gaps), len(stream.digests)) == (MAX_GAPS, MAX_DIGESTS)
    gaps = {n for gap in stream.gaps for n in range(gap.first, gap.last + 1)}
    assert gaps >= set(range(1, 1098, 2))
