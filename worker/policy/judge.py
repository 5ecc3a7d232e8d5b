"""Decides a video from its people's records.

A person's score is that of their most suspicious few seconds, so that a short forgery is not
averaged away. The most suspicious of many genuine windows is higher than the most suspicious of a
few, so every score pays for the amount of face time that was searched, over all people.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from facesift.schemas.manifest import Calibration, Thresholds
from facesift.schemas.verdict import Decision, DetectorScores, Evidence, Person, Reason, Span
from facesift.worker.policy.record import FUSED, WINDOW_S, Record, joined

NOT_EXAMINED_THROUGHOUT = frozenset(
    {
        Reason.INCOMPLETE,
        Reason.TOO_MANY_FACES,
        Reason.SEGMENT_MISSING,
        Reason.STREAM_ABANDONED,
        Reason.STATE_LOST,
        Reason.MODEL_CHANGED,
    }
)


@dataclass(frozen=True)
class Judgement:
    decision: Decision
    score: float | None
    reasons: list[Reason]
    people: list[Person]


def judge(
    records: Mapping[int, Record],
    reasons: Iterable[Reason],
    calibration: Calibration,
    thresholds: Thresholds,
) -> Judgement:
    """`reasons` are those that the pipeline and the stream's delivery have gathered."""
    windows = sum(record.scored_s for record in records.values()) / WINDOW_S
    look_cost = calibration.look_cost * math.log(max(windows, 1))
    people = []
    for number, record in sorted(records.items()):
        brevity = 1 - math.sqrt(min(record.scored_s / WINDOW_S, 1))
        cost = calibration.slope * (look_cost + calibration.brevity_cost * brevity)
        people.append(_person(number, record, cost, thresholds))
    score = max((person.score for person in people if person.score is not None), default=None)

    found = set(reasons)
    if score is not None and score >= thresholds.fake:
        decision = Decision.FAKE
        found.add(Reason.FORGED_FACE)
    elif score is not None and score >= thresholds.review:
        decision = Decision.REVIEW
        found.add(Reason.SUSPECT_FACE)
    elif found & NOT_EXAMINED_THROUGHOUT:
        decision = Decision.REVIEW
    else:
        decision = Decision.NO_FACE if score is None else Decision.CLEAR
    return Judgement(decision, score, sorted(found), people)


def _person(number: int, record: Record, cost: float, thresholds: Thresholds) -> Person:
    if record.recent and not record.peaks:
        record = record.model_copy(deep=True)
        record.close_window()

    def score(logit: float) -> float:
        return round((1 + math.tanh((logit - cost) / 2)) / 2, 6)

    scores = {name: score(logit) for name, logit in record.peaks.items()}
    fused = scores.pop(FUSED, None)
    # In a person who is `fake`, seconds that are merely doubtful do not count as forged.
    accused = fused is not None and fused >= thresholds.fake
    level = (thresholds.review + thresholds.fake) / 2 if accused else thresholds.review
    return Person(
        id=number,
        score=fused,
        scores=DetectorScores(**scores),
        seen=_rounded(record.seen),
        forged=_rounded([each for each in record.stretches if score(each.logit) >= level]),
        evidence=[
            Evidence(time_s=round(each.time_s, 3), box=each.box, score=score(each.logits[FUSED]))
            for each in record.evidence
        ],
    )


def _rounded(spans: list[Span]) -> list[Span]:
    return [Span(start_s=round(s.start_s, 3), end_s=round(s.end_s, 3)) for s in joined(spans)]
