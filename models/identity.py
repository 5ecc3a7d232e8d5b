"""The face embedders, and how each is fed and read. Imports torch only to build a network."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from facesift.models.runtime import Graph
from facesift.schemas.manifest import Crop

if TYPE_CHECKING:
    from torch import nn

DEFAULT_WEIGHTS = Path(__file__).parent / "embedder" / "weights.safetensors"


@dataclass(frozen=True)
class EmbedderSpec:
    crop: Crop
    same_person: float
    """The cosine from which two tracks are one person. Lower merges look-alikes; higher splits
    one person into several."""
    same_track: float
    """The cosine below which a track ends, and its face is identified anew. It is the higher of
    the two, since a needless break costs little and a triplet must never mix two people."""


DEFAULT = EmbedderSpec(
    # Where MTCNN's landmarks fall, at the median, in the crops that dlib's recogniser knows.
    Crop(
        size=150,
        template=((0.318, 0.306), (0.682, 0.306), (0.5, 0.53), (0.323, 0.674), (0.677, 0.674)),
    ),
    same_person=0.48,
    same_track=0.55,
)
# facenet-pytorch trained on unaligned boxes with a small margin.
FACENET = EmbedderSpec(Crop(size=160, scale=1.1), same_person=0.5, same_track=0.6)


def embedder_graph(name: str, weights: Path | None) -> tuple[EmbedderSpec, Graph]:
    """The embedder `default`, or FaceNet as trained on the dataset `name`.

    Raises OSError if `weights` cannot be read.
    """
    spec = DEFAULT if name == "default" else FACENET
    if name == "default":
        weights = weights or DEFAULT_WEIGHTS

    def build() -> "nn.Module":
        from facesift.models.identity_net import load_embedder

        return load_embedder(name, weights)

    key = hashlib.sha256(weights.read_bytes()).hexdigest()[:16] if weights else name
    return spec, Graph("embedder", key, build, (spec.crop.size, spec.crop.size, 3))
