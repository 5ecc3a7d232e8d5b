"""The verdict: what facesift says about one video, or about a stream so far."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Score = Annotated[float, Field(ge=0, le=1)]


class Decision(StrEnum):
    FAKE = "fake"
    REVIEW = "review"
    CLEAR = "clear"
    NO_FACE = "no_face"
    ERROR = "error"


class Reason(StrEnum):
    """Why a decision is what it is, or what limits it."""

    FORGED_FACE = "forged_face"
    SUSPECT_FACE = "suspect_face"
    INCOMPLETE = "incomplete"
    FACES_TOO_SMALL = "faces_too_small"
    FACES_TOO_POOR = "faces_too_poor"
    TOO_MANY_FACES = "too_many_faces"
    SEGMENT_MISSING = "segment_missing"
    SEGMENT_LATE = "segment_late"
    SEGMENT_DUPLICATE = "segment_duplicate"
    STREAM_ABANDONED = "stream_abandoned"
    STATE_LOST = "state_lost"
    MODEL_CHANGED = "model_changed"
    DETAILS_DROPPED = "details_dropped"


class Span(BaseModel):
    """A stretch of the video, in seconds from its first frame."""

    start_s: float
    end_s: float


class Evidence(BaseModel):
    """One sighting of a face."""

    time_s: float
    box: tuple[int, int, int, int] = Field(description="Left, top, right, bottom, as displayed.")
    score: Score


class DetectorScores(BaseModel):
    """Each detector's own score; null for a detector that the model does not hold."""

    core: Score | None = None
    cdnet: Score | None = None


class Person(BaseModel):
    id: int
    score: Score | None = Field(description="Null when the face could never be judged.")
    scores: DetectorScores
    seen: list[Span]
    forged: list[Span]
    evidence: list[Evidence]


class Media(BaseModel):
    width: int = Field(description="As displayed: after rotation and pixel aspect.")
    height: int
    decoded_s: float


class ModelInfo(BaseModel):
    name: str
    version: str
    hash: str
    runtime: str


class Error(BaseModel):
    code: str
    message: str


class Verdict(BaseModel):
    schema_version: Literal[1] = 1
    verdict_id: str = Field(description="A redelivered verdict has the same id and content.")
    video_id: str
    sequence: int | None = Field(None, description="The stream segment that this answers.")
    final: bool = Field(True, description="False on the interim verdicts of a stream.")
    metadata: dict[str, Any] = Field(default_factory=dict, description="Echoed from the job.")
    decision: Decision
    score: Score | None = Field(None, description="Calibrated; null when no face was scored.")
    reasons: list[Reason] = []
    people: list[Person] = []
    media: Media | None = None
    model: ModelInfo | None = None
    policy: str = Field("default", description="The set of thresholds that decided.")
    report_uri: str | None = Field(None, description="The evidence page, where one was written.")
    error: Error | None = None
