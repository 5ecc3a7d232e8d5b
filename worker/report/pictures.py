"""The faces that a page shows, each with a map of where CORE saw forgery."""

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from facesift.models.bundle import Bundle
from facesift.models.crop import Floats, Image
from facesift.models.runtime import EngineError, Graph, Runtime
from facesift.schemas.verdict import Decision, Evidence, Verdict
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.report.exhibits import Exhibit, Exhibits

if TYPE_CHECKING:
    from torch import nn

FLAGGED = (Decision.FAKE, Decision.REVIEW)
FACES_OF_A_SUSPECT = 3
FACES_IF_FLAGGED, FACES_OTHERWISE = 10, 3
"""For one video. They set the page's size, at about 7 kB a face."""
FULL_HEAT = 4.0
"""The least logit that is drawn at full heat, so that a face with no signs stays dark."""


@dataclass(frozen=True)
class Picture:
    person: int
    evidence: Evidence
    face_uri: str
    heat_uri: str | None


class Illustrator:
    """Chooses a verdict's faces and draws their maps. Thread-safe."""

    def __init__(self, bundle: Bundle, runtime: Runtime) -> None:
        def build() -> "nn.Module":
            from facesift.models.activation import ActivationMap

            return ActivationMap(bundle.network())

        architecture = bundle.manifest.architecture
        self._shape = (architecture.crop.size, architecture.crop.size, 3)
        graph = Graph("activation", bundle.weights_hash, build, self._shape, gpu_batch=1)
        try:
            self._engine = runtime.load(graph) if architecture.core else None
        except EngineError as error:
            raise SetupError(str(error)) from error

    def pictures(self, verdict: Verdict, exhibits: Exhibits) -> list[Picture]:
        """Raises OutageError if the runtime has lost its device."""
        try:
            return [self._picture(*chosen) for chosen in choose(verdict, exhibits)]
        except EngineError as error:
            raise OutageError(str(error)) from error

    def _picture(self, evidence: Evidence, exhibit: Exhibit) -> Picture:
        face, heat_uri = exhibit.face(), None
        # A stream may hold faces that an earlier model cut to another size.
        if self._engine and face.shape == self._shape:
            heat_uri = _data_uri(heat(self._engine(face[None])[0]), "png", [])
        bgr = np.asarray(cv2.cvtColor(face, cv2.COLOR_RGB2BGR), np.uint8)
        face_uri = _data_uri(bgr, "webp", [cv2.IMWRITE_WEBP_QUALITY, 85])
        return Picture(exhibit.person, evidence, face_uri, heat_uri)


def choose(verdict: Verdict, exhibits: Exhibits) -> list[tuple[Evidence, Exhibit]]:
    """The worst few faces of each suspect, and one of anybody else, to show who is who."""
    flagged = verdict.decision in FLAGGED
    held = {(exhibit.person, exhibit.time_s): exhibit for exhibit in exhibits.faces}
    chosen = []
    for rank, person in enumerate(sorted(verdict.people, key=lambda p: -(p.score or 0))):
        suspect = flagged and (rank == 0 or person.forged)
        own = [(e, held[key]) for e in person.evidence if (key := (person.id, e.time_s)) in held]
        chosen += own[: FACES_OF_A_SUSPECT if suspect else 1]
    return chosen[: FACES_IF_FLAGGED if flagged else FACES_OTHERWISE]


def heat(logits: Floats) -> Image:
    """A class activation map in BGR, one pixel a cell, from black (no signs) to yellow."""
    level = logits.clip(0) / max(logits.max(), FULL_HEAT)
    return np.asarray(cv2.applyColorMap((level * 235).astype(np.uint8), cv2.COLORMAP_INFERNO))


def _data_uri(bgr: Image, kind: str, options: list[int]) -> str:
    data = cv2.imencode(f".{kind}", bgr, options)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
