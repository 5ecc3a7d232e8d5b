"""Settings of face identity and of the evidence pages."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, field_validator


class EvidenceSettings(BaseModel):
    embedder: Literal["default", "vggface2", "casia-webface"] = Field(
        "default",
        description="The network that tells people apart: the one that ships with facesift, or "
        "facenet-pytorch's InceptionResnetV1 with the weights of that name, which it downloads.",
    )
    embedder_weights: Path | None = Field(
        None, description="A file of weights for that network, used in place of its own."
    )
    evidence_uri: str | None = Field(
        None,
        description="A folder or `s3://bucket/prefix` to which the worker writes a page of "
        "evidence for each `fake` or `review` verdict. The pages show faces. Unset: none.",
    )

    @field_validator("evidence_uri")
    @classmethod
    def _as_uri(cls, place: str | None) -> str | None:
        """Verdicts link to the pages, so a folder becomes an absolute `file://` URI."""
        if not place:
            return None
        if "://" not in place:
            place = Path(place).expanduser().absolute().as_uri()
        if not re.match("file:///|s3://[^/]", place):
            raise ValueError("give a folder, or s3://bucket/prefix")
        return place.removesuffix("/")
