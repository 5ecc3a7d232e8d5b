"""The worker's page of evidence for one flagged video or stream."""

import hashlib

from facesift.models.bundle import Bundle
from facesift.models.runtime import Runtime
from facesift.schemas.verdict import Verdict
from facesift.worker.report.exhibits import Exhibits
from facesift.worker.report.page import Case, render
from facesift.worker.report.pictures import FLAGGED, Illustrator
from facesift.worker.settings import Settings
from facesift.worker.sources import put


class EvidenceWriter:
    """Does nothing unless `evidence_uri` is set. Thread-safe."""

    def __init__(self, settings: Settings, bundle: Bundle, runtime: Runtime) -> None:
        self._settings = settings
        self._illustrator = Illustrator(bundle, runtime) if settings.evidence_uri else None

    def attach(self, verdict: Verdict, exhibits: Exhibits, previous: Verdict | None) -> Verdict:
        """The verdict with a link to its page, which exists by then. Raises OutageError.

        `previous` is the stream's last verdict. An interim verdict that has nothing new to show
        links to that one's page, so that a stream does not leave a page for every segment.
        """
        if not self._illustrator or verdict.decision not in FLAGGED:
            return verdict
        unchanged = previous and not verdict.final and _findings(previous) == _findings(verdict)
        uri = previous.report_uri if previous and unchanged else None
        if uri is None:
            # Named by content: a replay rewrites the same page, and a stale owner writes another.
            digest = hashlib.sha256(verdict.model_dump_json().encode()).hexdigest()[:32]
            uri = f"{self._settings.evidence_uri}/{digest}.html"
            case = Case(verdict, self._illustrator.pictures(verdict, exhibits))
            put(uri, render([case]), self._settings)
        return verdict.model_copy(update={"report_uri": uri})


def _findings(verdict: Verdict) -> object:
    """What a moderator would notice changing, besides spans that grow."""
    suspects = [
        (person.id, len(person.forged), [sighting.time_s for sighting in person.evidence])
        for person in verdict.people
        if person.forged or person.score == verdict.score
    ]
    return verdict.decision, verdict.reasons, suspects
