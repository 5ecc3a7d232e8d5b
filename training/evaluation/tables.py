"""A report as tables for the terminal."""

from collections.abc import Iterator

from rich.box import SIMPLE_HEAD
from rich.table import Table
from rich.text import Text

from facesift.training.evaluation.metrics import FDRS, PUP_GAPS, Figure
from facesift.training.evaluation.report import Report, Slice
from facesift.worker.report.wording import printable


def _detection(level: str) -> dict[str, str]:
    rates = {f"{level}_tdr_{fdr:g}": f"TDR at {fdr * 100:g}%" for fdr in FDRS}
    return {f"{level}_auc": "AUC", f"{level}_accuracy": "Accuracy", **rates}


TABLES = {
    "Videos": _detection("video"),
    "Each detector's video AUC": {"core_video_auc": "CORE", "cdnet_video_auc": "CD-Net"},
    "Frames": _detection("frame"),
    "Stability": {**{f"pup_{gap}": f"PUP {gap}" for gap in PUP_GAPS}, "cr": "CR"},
    "Decisions": {
        f"{label}_called_{decision}": f"{label.title()} called {decision}"
        for label in ("real", "fake")
        for decision in ("fake", "review")
    },
}


def cell(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    if figure.too_few_reals:
        return f"{figure.value:.3f}*"
    interval = "" if figure.low is None else f" ({figure.low:.2f}-{figure.high:.2f})"
    return f"{figure.value:.3f}{interval}"


def _name(part: Slice) -> Text:
    return Text(printable(f"  {part.method}" if part.method else part.set or "all"))


def tables(report: Report) -> Iterator[Table | str]:
    """The tables that the report has figures for, and then their notes."""
    for title, columns in TABLES.items():
        shown = [key for key in columns if any(part.figures.get(key) for part in report.slices)]
        if not shown:
            continue
        table = Table(title=title, title_justify="left", box=SIMPLE_HEAD, pad_edge=False)
        for heading in ("", "Real/fake", *(columns[key] for key in shown)):
            table.add_column(heading, overflow="fold")
        for part in report.slices:
            cells = (cell(part.figures.get(key)) for key in shown)
            table.add_row(_name(part), f"{part.real}/{part.fake}", *cells)
        yield table
    yield "In brackets: 95% intervals, from resampling groups."
    if any(f and f.too_few_reals for part in report.slices for f in part.figures.values()):
        yield "* Too few reals to tell: this is the rate with no false detection at all."
    if unscored := report.slices[0].unscored:
        yield f"Videos without a score, which count only under Decisions: {unscored}."
