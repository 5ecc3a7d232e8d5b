"""The `facesift-train` command. A subcommand imports its heavy dependencies only when it runs."""

import typer

from facesift.training.cli import bundles, calibrate, evaluate, fit, prepare
from facesift.training.cli.failures import Commands
from facesift.training.identity.command import distil

app = typer.Typer(
    cls=Commands,
    help="Makes, measures and compiles facesift's model bundles.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (prepare.prepare, fit.fit, evaluate.evaluate, calibrate.calibrate, distil):
    app.command()(command)
app.command("compile")(bundles.compile_bundle)
app.command("import")(bundles.import_bundle)
