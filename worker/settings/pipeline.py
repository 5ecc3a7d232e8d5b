"""Settings of the model and the pipeline."""

from pathlib import Path

from pydantic import BaseModel, Field

from facesift.schemas.manifest import Thresholds


class PipelineSettings(BaseModel):
    model: Path | None = Field(None, description="A bundle's folder. Unset: the default model.")
    policies: dict[str, Thresholds] = Field(
        default_factory=dict,
        description='Thresholds that a job may name, as JSON: `{"strict": {"review": 0.3, '
        '"fake": 0.8}}`. The name `default` replaces the model\'s own.',
    )
