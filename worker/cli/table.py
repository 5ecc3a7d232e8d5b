"""Verdicts as a table for a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from facesift.schemas.verdict import Decision, Verdict
from facesift.worker.report.wording import clock, printable

STYLES = {
    Decision.FAKE: "bold red",
    Decision.REVIEW: "yellow",
    Decision.CLEAR: "green",
    Decision.NO_FACE: "dim",
    Decision.ERROR: "magenta",
}
MAX_SPANS = 3


def print_table(verdicts: Iterable[Verdict]) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column("Video", overflow="fold")
    table.add_column("Decision", no_wrap=True)
    table.add_column("Score", justify="right", no_wrap=True)
    table.add_column("People", justify="right", no_wrap=True)
    table.add_column("Details", overflow="fold")
    for verdict in verdicts:
        table.add_row(
            plain(verdict.video_id),
            Text(verdict.decision, STYLES[verdict.decision]),
            "-" if verdict.score is None else f"{verdict.score:.2f}",
            "-" if verdict.error else str(len(verdict.people)),
            plain(_details(verdict)),
        )
    console = Console()
    # In a pipe or a file, each verdict keeps to one line.
    (console if console.is_terminal else Console(width=10_000)).print(table)


def plain(text: str) -> Text:
    """Text that can neither be read as markup nor steer the terminal."""
    return Text(printable(text))


def _details(verdict: Verdict) -> str:
    if verdict.error:
        return verdict.error.message
    spans = [
        f"person {person.id} at {clock(span.start_s)}-{clock(span.end_s)}"
        for person in verdict.people
        for span in person.forged
    ]
    if len(spans) > MAX_SPANS:
        spans[MAX_SPANS:] = [f"{len(spans) - MAX_SPANS} more"]
    return ", ".join([*(reason.replace("_", " ") for reason in verdict.reasons), *spans])
