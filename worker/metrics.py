"""The worker's Prometheus metrics."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Info, Metric
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from facesift.schemas.verdict import Decision, Reason, Verdict

if TYPE_CHECKING:
    from facesift.worker.pipeline import Pipeline

LAG = Gauge("facesift_lag_jobs", "Records from the oldest unfinished one on.", ["partition"])
IN_FLIGHT = Gauge("facesift_jobs_in_flight", "Jobs read and not yet finished.")
READY = Gauge("facesift_ready", "1 while /readyz answers 200.")
VERDICTS = Counter("facesift_verdicts", "Verdicts published.", ["decision", "final"])
REASONS = Counter("facesift_reasons", "Reasons given in final verdicts.", ["reason"])
DEAD_LETTERS = Counter("facesift_dead_letters", "Dead letters published.", ["code"])
OUTAGES = Counter("facesift_outages", "Attempts that met an unavailable service.")
VIDEO_SECONDS = Counter("facesift_video_seconds", "Seconds of video behind final verdicts.")
SCORE = Histogram(
    "facesift_score", "Scores of final verdicts.", buckets=[step / 20 for step in range(1, 21)]
)
JOB_SECONDS = Histogram(
    "facesift_job_seconds",
    "From a record's timestamp to the acknowledgement of its verdict.",
    ["kind"],
    buckets=[0.1, 0.25, 0.5, 0.75, 1, 2, 5, 10, 30, 60, 300, 1800, 7200],
)
MODEL = Info("facesift_model", "The model and runtime in use.")


class _PipelineCollector(Collector):
    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    def collect(self) -> Iterator[Metric]:
        stages = CounterMetricFamily(
            "facesift_stage_seconds", "Time in each stage, summed over threads.", labels=["stage"]
        )
        for stage, seconds in self._pipeline.timings.snapshot().items():
            stages.add_metric([stage], seconds)
        yield stages
        runtime = self._pipeline.runtime
        yield CounterMetricFamily("facesift_batch_rows", "Batch rows in use.", runtime.rows)
        yield CounterMetricFamily("facesift_batch_capacity", "Batch rows run.", runtime.capacity)


def watch(pipeline: "Pipeline") -> None:
    """Call once. Counters start at zero, as `increase` misses a series that is born at one."""
    REGISTRY.register(_PipelineCollector(pipeline))
    MODEL.info(pipeline.model_info.model_dump())
    for decision in Decision:
        for final in ("true", "false"):
            VERDICTS.labels(decision, final)
    for reason in Reason:
        REASONS.labels(reason)
    for kind in ("file", "segment"):
        JOB_SECONDS.labels(kind)
    DEAD_LETTERS.labels("internal")


def count(verdict: Verdict) -> None:
    VERDICTS.labels(verdict.decision, str(verdict.final).lower()).inc()
    if verdict.final:
        for reason in verdict.reasons:
            REASONS.labels(reason).inc()
        if verdict.score is not None:
            SCORE.observe(verdict.score)
        if verdict.media:
            VIDEO_SECONDS.inc(verdict.media.decoded_s)


def set_lag(lags: Mapping[int, int]) -> None:
    """A partition that has moved to another worker is no longer reported by this one."""
    LAG.clear()
    for partition, lag in lags.items():
        LAG.labels(partition).set(lag)
