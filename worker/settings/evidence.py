"""Settings of face identity and of the evidence pages."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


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
