"""Turns a wrong setting or an unreachable service into one line and exit status 2."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_settings import SettingsError

from facesift.worker.errors import JobError, OutageError, SetupError
from facesift.worker.settings import Settings

PREFIX = "FACESIFT_"


@contextmanager
def one_line_failures() -> Iterator[None]:
    try:
        yield
    except (SetupError, OutageError, JobError) as error:
        typer.echo(f"facesift: {' '.join(str(error).split())}", err=True)
        raise typer.Exit(2) from None


def load_settings(model: Path | None = None) -> Settings:
    """The settings, or a `SetupError` that names the wrong one and never quotes its value."""
    try:
        settings = Settings(model=model) if model else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            field, *inner = map(str, first["loc"])
            message = f"{' '.join([PREFIX + field.upper(), *inner])} is wrong: {message}"
        raise SetupError(message) from None
    except SettingsError as error:
        name = PREFIX + str(error).split('"')[1].upper()
        raise SetupError(f"{name} is wrong: write it as JSON ({error.__cause__})") from None
    except UnicodeDecodeError:
        raise SetupError(".env is not UTF-8 text: save it as UTF-8") from None
    known = [name.upper() for name in Settings.model_fields]
    for name in map(str.upper, [*os.environ, *dotenv_values(".env", encoding="utf-8-sig")]):
        # Only near misses: Kubernetes sets FACESIFT_ variables of its own for a service so named.
        if name.startswith(PREFIX) and (short := name.removeprefix(PREFIX)) not in known:
            for meant in difflib.get_close_matches(short, known, n=1, cutoff=0.8):
                typer.echo(f"facesift: {name} is ignored: did you mean {PREFIX}{meant}?", err=True)
    return settings
