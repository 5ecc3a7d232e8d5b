"""Renders verdicts as one HTML page that needs no other file and loads nothing."""

import base64
import hashlib
import json
import mimetypes
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from facesift.models.bundle import Bundle
from facesift.models.runtime import Runtime
from facesift.schemas.verdict import Reason, Verdict
from facesift.worker.report import wording
from facesift.worker.report.exhibits import Exhibits
from facesift.worker.report.pictures import FLAGGED, Illustrator, Picture

TEMPLATES = Path(__file__).parent / "templates"

_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(clock=wording.clock, explain=wording.explain)
_environment.globals.update(DECISIONS=wording.DECISIONS, FLAGGED=FLAGGED)


@dataclass(frozen=True)
class Case:
    """One video on the page."""

    verdict: Verdict
    pictures: list[Picture]
    file: Path | None = None
    """Absolute. None for a worker's job, whose URI may be signed and must not be shown."""

    @property
    def label_path(self) -> str:
        """The video in the CSV of decisions. Neither form can start a spreadsheet's formula."""
        return str(self.file) if self.file else f"./{self.verdict.video_id}"

    @property
    def link(self) -> str | None:
        """Only for a name that a browser takes for video: an upload could also pass as a page."""
        uri = self.file.as_uri() if self.file else ""
        return uri if (mimetypes.guess_type(uri)[0] or "").startswith("video/") else None

    @property
    def duration_s(self) -> float:
        ends = [span.end_s for person in self.verdict.people for span in person.seen]
        return max(self.verdict.media.decoded_s if self.verdict.media else 0, *ends, 0.001)

    @property
    def is_still(self) -> bool:
        """Of one frame or so, and not merely a video of which little could be read."""
        media, whole = self.verdict.media, Reason.INCOMPLETE not in self.verdict.reasons
        return bool(media and media.decoded_s < 0.1 and whole and self.verdict.final)

    @property
    def metadata(self) -> str:
        return json.dumps(self.verdict.metadata, indent=2, ensure_ascii=False)


def render(cases: Iterable[Case]) -> bytes:
    """The same cases always give the same bytes."""
    ranks = list(wording.DECISIONS)
    ordered = sorted(
        cases, key=lambda c: (ranks.index(c.verdict.decision), -(c.verdict.score or 0))
    )
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = _environment.get_template("page.html").render(
        cases=ordered,
        counts=Counter(case.verdict.decision for case in ordered),
        model=next((case.verdict.model for case in ordered if case.verdict.model), None),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file's name need not be valid UTF-8.
    return page.encode(errors="backslashreplace")


def write_report(
    results: Iterable[tuple[Verdict, Exhibits]], out: Path, bundle: Bundle, runtime: Runtime
) -> None:
    """Writes the page for a scan, in which each verdict's `video_id` is a file's path."""
    illustrator = Illustrator(bundle, runtime)
    cases = [
        Case(verdict, illustrator.pictures(verdict, exhibits), Path(verdict.video_id).absolute())
        for verdict, exhibits in results
    ]
    out.write_bytes(render(cases))
