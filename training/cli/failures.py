"""What every subcommand shares: messages on stderr, and one line for a failure."""

import logging
import os
from typing import Any

import typer
from typer.core import TyperGroup

from facesift.models.bundle import BundleError
from facesift.models.runtime import EngineError
from facesift.training.console import Messages
from facesift.training.errors import TrainingError
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.report.wording import printable


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        log, messages = logging.getLogger("facesift"), Messages()
        log.addHandler(messages)
        # Under torchrun, the first process speaks for all.
        log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            cause = f"{error.name} is missing: install facesift[train]"
        except (TrainingError, BundleError, EngineError, SetupError, OutageError, OSError) as error:
            # A loader process puts its traceback before the message.
            cause = str(error).strip().rpartition("\n")[2]
        finally:
            log.removeHandler(messages)
        typer.echo(f"facesift-train: {printable(cause)}", err=True)
        raise typer.Exit(2)
