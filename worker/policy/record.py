"""The evidence about one person, in a size that does not grow with the video's length."""

from itertools import pairwise
from operator import mul

from pydantic import BaseModel

from facesift.schemas.manifest import Calibration
from facesift.schemas.verdict import Span

FUSED = "fused"
WINDOW_S = 2.6
"""Seconds of a face that are averaged. Longer is steadier, but dilutes a short forgery."""
LEAST_WEIGHT_S = 1 / 3
"""What a lone frame, or a still picture, counts for."""
SPAN_MARGIN = 1.0
"""A triplet this many logits under its window's mean is not part of that window's forged span."""
JOIN_S = 0.7
"""Spans closer than this are reported as one."""
MOST_SPANS = 128
"""Past this, the most alike neighbours are merged, so times in a long video become coarser."""
MOST_EVIDENCE = 3
NO_WINDOW_YET = -1000.0


class Observation(BaseModel):
    """One scored triplet, and the face that stands for it."""

    start_s: float
    end_s: float
    time_s: float
    box: tuple[int, int, int, int]
    logits: dict[str, float]

    @property
    def weight_s(self) -> float:
        return max(self.end_s - self.start_s, LEAST_WEIGHT_S)


class Stretch(Span):
    logit: float
    """The strongest window that this stretch supports."""


def joined(spans: list[Span]) -> list[Span]:
    """The same times, sorted, with spans that touch made one."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start_s):
        if result and span.start_s <= result[-1].end_s + JOIN_S:
            result[-1].end_s = max(result[-1].end_s, span.end_s)
        else:
            result.append(Span(start_s=span.start_s, end_s=span.end_s))
    return result


class Record(BaseModel):
    """All logits held here are calibrated."""

    seen: list[Span] = []
    scored_s: float = 0
    recent: list[Observation] = []
    """The latest window, or all there is while that is less than a window."""
    peaks: dict[str, float] = {}
    """The highest mean of a whole window, for each detector and for their fusion."""
    stretches: list[Stretch] = []
    evidence: list[Observation] = []

    def saw(self, start_s: float, end_s: float) -> None:
        """Notes that the person was in view, whether or not the face could be scored."""
        self.seen = joined([*self.seen, Span(start_s=start_s, end_s=end_s)])
        if len(self.seen) > MOST_SPANS:
            first, second = min(pairwise(self.seen), key=lambda p: p[1].start_s - p[0].end_s)
            first.end_s = second.end_s
            self.seen.remove(second)

    def add(self, observation: Observation, calibration: Calibration) -> None:
        """Takes the person's next triplet, with the raw logits in the network's order."""
        raw = observation.logits
        raw = {**raw, FUSED: sum(map(mul, calibration.shares(len(raw)), raw.values()))}
        logits = {name: calibration.slope * logit + calibration.bias for name, logit in raw.items()}
        observation = observation.model_copy(update={"logits": logits})

        self.scored_s += observation.weight_s
        self.evidence = sorted([*self.evidence, observation], key=lambda o: -o.logits[FUSED])
        del self.evidence[MOST_EVIDENCE:]
        start_s, end_s = observation.start_s, observation.end_s
        self.stretches.append(Stretch(start_s=start_s, end_s=end_s, logit=NO_WINDOW_YET))
        self.recent.append(observation)
        while sum(each.weight_s for each in self.recent[1:]) >= WINDOW_S:
            del self.recent[0]
        if self.scored_s >= WINDOW_S:
            self.close_window()
        self._coarsen()

    def close_window(self) -> None:
        """Counts `recent` as a window."""
        means = {}
        for name in self.recent[-1].logits:
            held = [each for each in self.recent if name in each.logits]
            total = sum(each.weight_s * each.logits[name] for each in held)
            means[name] = total / sum(each.weight_s for each in held)
            self.peaks[name] = max(means[name], self.peaks.get(name, means[name]))
        mean = means[FUSED]
        for stretch, each in zip(self.stretches[-len(self.recent) :], self.recent, strict=True):
            supported = mean if each.logits[FUSED] >= mean - SPAN_MARGIN else each.logits[FUSED]
            stretch.logit = max(stretch.logit, supported)

    def _coarsen(self) -> None:
        settled = self.stretches[: -len(self.recent)]
        if len(settled) <= MOST_SPANS:
            return

        def cost(index: int) -> float:
            first, second = settled[index : index + 2]
            return abs(first.logit - second.logit) + second.start_s - first.end_s

        index = min(range(len(settled) - 1), key=cost)
        first, second = settled[index], self.stretches.pop(index + 1)
        first.start_s = min(first.start_s, second.start_s)
        first.end_s = max(first.end_s, second.end_s)
        first.logit = max(first.logit, second.logit)
