"""Settings of the model and the pipeline."""

from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, Field

from facesift.models.runtime import RuntimeName
from facesift.schemas.manifest import Thresholds


class PipelineSettings(BaseModel):
    model: Path | None = Field(None, description="A bundle's folder. Unset: the default model.")
    policies: dict[str, Thresholds] = Field(
        default_factory=dict,
        description='Thresholds that a job may name, as JSON: `{"strict": {"review": 0.3, '
        '"fake": 0.8}}`. The name `default` replaces the model\'s own.',
    )
    runtime: RuntimeName = Field(
        "auto",
        description="`tensorrt`, `cuda`, `openvino` or `eager`. `auto` takes the first of these "
        "that can run here.",
    )
    cache_dir: Path = Field(
        default_factory=lambda: user_cache_path("facesift"),
        description="Where compiled engines are kept. Unset: your user's cache folder.",
    )
    min_face_px: int = Field(
        40,
        ge=24,
        description="Faces with a shorter box are reported, not scored. Higher searches faster.",
    )
    max_faces: int = Field(
        32,
        gt=0,
        description="Faces followed at once, largest first. With more, the verdict says "
        "`too_many_faces`.",
    )
    skim: bool = Field(
        True,
        description="While a face looks genuine, the detectors pass over every other second of it. "
        "`false` scores every second, more slowly.",
    )
    window_s: float = Field(
        10.0, gt=0, description="Seconds of a long file that are examined between saves."
    )
