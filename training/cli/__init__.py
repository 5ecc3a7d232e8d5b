"""The `facesift-train` command. A subcommand imports its heavy dependencies only when it runs."""

import typer

from facesift.training.cli import bundles, evaluate, fit, prepare
from facesift.training.cli.failures import Commands

app = typer.Typer(
    cls=Commands,
    help="Makes, measures and compiles facesift's model bundles.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (prepare.prepare, fit.fit, evaluate.evaluate):
    app.command()(command)
app.command("compile")(bundles.compile_bundle)
app.command("import")(bundles.import_bundle)
