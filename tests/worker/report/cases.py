"""Verdicts and exhibits with chosen scores, for pages whose content must be known."""

from functools import cache

from facesift.schemas.manifest import Calibration, Thresholds
from facesift.schemas.verdict import Media, Verdict
from facesift.worker.policy import Observation, Record, judge
from facesift.worker.report.exhibits import Exhibits
from tests import clips

CALIBRATION = Calibration(look_cost=0, brevity_cost=0)


@cache
def face(size, person=0):
    return clips.portrait(("astronaut", "hopper")[person % 2], 0.1, (size, size), face=0.9)[0]


def result(video_id, *people, size=168, reasons=(), **fields):
    """Each person is a list of logits, one for each second."""
    records, exhibits = {}, Exhibits()
    for person, logits in enumerate(people):
        record = records[person] = Record()
        for second, logit in enumerate(logits):
            record.saw(second, second + 1)
            observation = Observation(
                start_s=second,
                end_s=second + 1,
                time_s=second + 0.5,
                box=(0, 0, 50, 50),
                logits={"core": logit, "cdnet": logit},
            )
            record.add(observation, CALIBRATION)
            exhibits.update(person, record.evidence, observation.time_s, face(size, person))
    verdict = Verdict(
        verdict_id="id",
        video_id=video_id,
        media=Media(width=640, height=360, decoded_s=max(map(len, people), default=1)),
        **vars(judge(records, reasons, CALIBRATION, Thresholds())),
        **fields,
    )
    return verdict, exhibits
