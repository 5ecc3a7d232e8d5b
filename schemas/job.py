"""The job: a request to judge one video, or one segment of a stream."""

from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator


class Job(BaseModel):
    """Unknown fields are ignored, and a null field is the same as an absent one."""

    schema_version: Literal[1] = 1
    video_id: str = Field(min_length=1, max_length=4096)
    uri: str | None = Field(
        default=None,
        max_length=16384,
        description="file://, http(s):// or s3://. Absent when the record holds the video, and "
        "from a final segment that only ends its stream.",
    )
    init_uri: str | None = Field(
        default=None, max_length=16384, description="The init segment of a fragmented MP4."
    )
    sequence: int | None = Field(
        default=None, ge=0, lt=2**31, description="A stream's segments count from 0."
    )
    final: bool = Field(default=False, description="True on the last segment of a stream.")
    policy: str = Field(
        default="default", max_length=256, description="The name of a set of thresholds."
    )
    metadata: dict[str, Any] = Field(default_factory=dict, description="Echoed in the verdict.")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {name: value for name, value in data.items() if value is not None}
        return data
