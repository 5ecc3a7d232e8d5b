"""The terminal: messages and progress bars on stderr, so that stdout holds only results."""

import logging

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from facesift.worker.report.wording import printable

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(visible: bool = True) -> Progress:
    """Tasks may set a `note`."""
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}"),
        console=stderr,
        disable=not (visible and stderr.is_terminal),
    )


class Messages(logging.Handler):
    """Prints log records above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        stderr.print(printable(record.getMessage()), style=style)
