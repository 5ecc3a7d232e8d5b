"""A progress bar on standard error, where that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(files: int) -> Iterator[Callable[[int, float], None]]:
    """Gives a function that takes the files, and the seconds of video, done since its last call."""
    if not sys.stderr.isatty():
        yield lambda files, seconds: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True, soft_wrap=True)
    # Lines printed meanwhile go above the bar, unless they are bound for a file or a pipe.
    redirect = sys.stdout.isatty()
    with Progress(*columns, console=console, transient=True, redirect_stdout=redirect) as bar:
        task, video_s = (
            bar.add_task("Starting (the first run compiles the model)", total=files),
            0.0,
        )

        def advance(files: int, seconds: float) -> None:
            nonlocal video_s
            video_s += seconds
            bar.update(task, advance=files, description=f"{video_s:,.0f} s of video")

        yield advance
