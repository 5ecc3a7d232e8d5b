"""From scored triplets to a decision. Pure: no model, no clock and no I/O."""

from facesift.worker.policy.judge import Judgement, judge
from facesift.worker.policy.record import Observation, Record

__all__ = ["Judgement", "Observation", "Record", "judge"]
