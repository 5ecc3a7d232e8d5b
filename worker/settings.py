"""Every setting, read from `FACESIFT_` environment variables and a `.env` file.

Each field's description is its entry in docs/settings.md.
"""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from facesift.schemas.manifest import Thresholds


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FACESIFT_", env_file=".env", env_file_encoding="utf-8-sig", extra="ignore"
    )

    # Model and pipeline
    model: Path | None = Field(None, description="A bundle's folder. Unset: the default model.")
    policies: dict[str, Thresholds] = Field(
        default_factory=dict,
        description='Thresholds that a job may name, as JSON: `{"strict": {"review": 0.3, '
        '"fake": 0.8}}`. The name `default` replaces the model\'s own.',
    )

    # Identity

    # Limits on inputs

    # Sources

    # Kafka and Redis

    # Evidence

    # Operations
