"""The dead letter: a job that failed for good, kept so that it can be replayed."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from facesift.schemas.job import Job
from facesift.schemas.verdict import Error


class DeadLetter(BaseModel):
    """Points at the failed record, which alone holds any video bytes, password or signature."""

    schema_version: Literal[1] = 1
    verdict_id: str = Field(description="The id of the job's `error` verdict.")
    video_id: str
    error: Error
    job: Job | None = Field(description="With its URIs redacted; null if it could not be parsed.")
    topic: str
    partition: int
    offset: int
    submitted_at: AwareDatetime = Field(description="The failed record's timestamp.")
    replayed: bool = Field(
        default=False, description="True on the copy that `facesift dead replay` leaves as a mark."
    )
