"""Times the pipeline on a set of files: the measurement behind `facesift bench`."""

import platform
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel

from facesift.worker.pipeline import Pipeline
from facesift.worker.scan import scan_files


class Measurement(BaseModel):
    hardware: str
    runtime: str
    files: int
    errors: int
    video_s: float
    wall_s: float
    """Without start-up, which a worker pays once."""
    speed: float
    """Video-hours per hour."""
    stage_ms: dict[str, float]
    """For each second of video, summed over threads."""


def measure(
    pipeline: Pipeline,
    files: Iterable[str],
    on_progress: Callable[[int, float], object] = lambda files, seconds: None,
) -> Measurement:
    pipeline.load()
    before, began, verdicts = pipeline.timings.snapshot(), time.perf_counter(), []
    for verdict, _ in scan_files(pipeline, files, on_progress=lambda s: on_progress(0, s)):
        verdicts.append(verdict)
        on_progress(1, 0)
    wall_s = time.perf_counter() - began
    durations = [verdict.media.decoded_s for verdict in verdicts if verdict.media]
    video_s = sum(durations)
    return Measurement(
        hardware=hardware(pipeline),
        runtime=pipeline.runtime.name,
        files=len(durations),
        errors=len(verdicts) - len(durations),
        video_s=video_s,
        wall_s=wall_s,
        speed=video_s / wall_s,
        stage_ms={
            stage: 1000 * (seconds - before[stage]) / video_s if video_s else 0.0
            for stage, seconds in pipeline.timings.snapshot().items()
        },
    )


def hardware(pipeline: Pipeline) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    parts = [f"{named[1] if named else platform.machine()}, cores: {pipeline.runtime.cores}"]
    if pipeline.runtime.name in ("cuda", "tensorrt"):
        import torch

        parts.append(torch.cuda.get_device_name())
    return ", ".join(parts)
