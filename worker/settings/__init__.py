"""Every setting, read from `FACESIFT_` environment variables and a `.env` file.

Each field's description is its entry in docs/settings.md.
"""

from pydantic_settings import BaseSettings, SettingsConfigDict

from facesift.worker.settings.evidence import EvidenceSettings
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.settings.pipeline import PipelineSettings
from facesift.worker.settings.services import ServiceSettings


class Settings(BaseSettings, PipelineSettings, InputSettings, ServiceSettings, EvidenceSettings):
    model_config = SettingsConfigDict(
        env_prefix="FACESIFT_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
    )
