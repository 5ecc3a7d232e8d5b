"""The job: a request to judge one video, or one segment of a stream."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Job(BaseModel):
    """Unknown fields are ignored."""

    schema_version: Literal[1] = 1
    video_id: str = Field(min_length=1, max_length=4096)
    uri: str | None = Field(
        None, description="file://, http(s):// or s3://. Absent when the record holds the video."
    )
    sequence: int | None = Field(None, ge=0, description="A stream's segments count from 0.")
    final: bool = Field(False, description="True on the last segment of a stream.")
    policy: str = Field("default", description="The name of a set of thresholds.")
    metadata: dict[str, Any] = Field(default_factory=dict, description="Echoed in the verdict.")
