import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesift.schemas.manifest import Calibration, Thresholds
from facesift.schemas.verdict import Reason
from facesift.worker.policy import Observation, Record, judge
from facesift.worker.policy.record import MOST_SPANS

CALIBRATION = Calibration(look_cost=0.25, brevity_cost=1)
THRESHOLDS = Thresholds(review=0.5, fake=0.9)


def person(*logits, calibration=CALIBRATION, cdnet=None):
    """One triplet a second, with these logits."""
    record = Record()
    for second, logit in enumerate(logits):
        both = {"core": logit, "cdnet": logit if cdnet is None else cdnet}
        times = {"start_s": second, "end_s": second + 1, "time_s": second}
        record.saw(second, second + 1)
        record.add(Observation(**times, box=(0, 0, 50, 50), logits=both), calibration)
    return record


def decide(*records, reasons=(), calibration=CALIBRATION):
    return judge(dict(enumerate(records)), reasons, calibration, THRESHOLDS)


def spans(found):
    return [(span.start_s, span.end_s) for span in found]


@pytest.mark.parametrize(("logit", "decision"), [(-2, "clear"), (1, "review"), (4, "fake")])
def test_thresholds_decide(logit, decision):
    assert decide(person(logit, logit, logit)).decision == decision


def test_score_is_the_calibrated_fusion():
    calibration = Calibration(core_share=0.75, slope=2, bias=-1, look_cost=0)
    judged = decide(person(1, 1, 1, cdnet=-1, calibration=calibration), calibration=calibration)
    assert judged.score == 0.5
    assert judged.people[0].scores.core == pytest.approx(0.731059)
    assert judged.people[0].scores.cdnet == pytest.approx(0.047426)


@pytest.mark.parametrize("length_s", [60, 3000])
def test_three_forged_seconds_are_found_and_located(length_s):
    judged = decide(person(*[-3] * 20, 6, 6, 6, *[-3] * (length_s - 23)))
    assert judged.decision == "fake"
    assert spans(judged.people[0].forged) == [(20, 23)]
    assert spans(judged.people[0].seen) == [(0, length_s)]
    assert {each.time_s for each in judged.people[0].evidence} == {20, 21, 22}


def test_one_forged_person_among_four_is_named():
    judged = decide(person(-3, -3, -3), person(5, 5, 5), person(-2, -3, -2), person(-3, -1, -3))
    assert judged.decision == "fake"
    assert [each.id for each in judged.people if each.forged] == [1]


def test_one_odd_second_accuses_nobody():
    assert decide(person(-3, -3, 5, -3, -3)).decision == "clear"


def test_more_footage_or_more_people_must_show_more():
    alone = decide(person(2.5, 2.5, 2.5))
    assert alone.decision == "fake"
    assert decide(person(2.5, 2.5, 2.5, *[0] * 100)).decision == "review"
    assert decide(person(2.5, 2.5, 2.5), *[person(0, 0, 0)] * 30).decision == "review"
    assert decide(person(2.5)).score < alone.score


def test_a_person_who_was_never_scored_has_no_score():
    record = Record()
    record.saw(0, 1)
    judged = decide(record, reasons=[Reason.FACES_TOO_POOR])
    assert (judged.decision, judged.score, judged.people[0].score) == ("no_face", None, None)
    assert judged.reasons == ["faces_too_poor"]


@pytest.mark.parametrize("reason", ["incomplete", "segment_missing", "state_lost", "model_changed"])
def test_not_looking_is_never_clear(reason):
    reasons = [Reason(reason)]
    assert decide(reasons=reasons).decision == "review"
    assert decide(person(-5, -5, -5), reasons=reasons).decision == "review"
    assert decide(person(5, 5, 5), reasons=reasons).decision == "fake"


def test_a_record_stays_small_however_often_a_face_comes_and_goes():
    record = person(*[1, -1, 0] * 300)
    for second in range(1000, 4000, 3):
        record.saw(second, second + 1)
    assert len(record.seen) == MOST_SPANS
    assert record.seen[-1].end_s == 3998
    assert len(record.model_dump_json()) < 20_000


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=12))
def test_judging_changes_nothing_and_a_flagged_person_has_a_span(logits):
    record = person(*logits)
    stored = record.model_dump()
    judged = decide(record)
    assert record.model_dump() == stored
    assert decide(Record.model_validate(stored)) == judged
    if judged.decision != "clear":
        assert judged.people[0].forged
