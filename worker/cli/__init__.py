"""The `facesift` command. Each subcommand imports its heavy dependencies only when it runs."""

import typer

from facesift.worker.cli import bench, dead, scan, submit, worker

app = typer.Typer(
    help="Finds forged faces in videos and live streams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (scan.scan, worker.worker, submit.submit, bench.bench):
    app.command()(command)
app.add_typer(dead.dead, name="dead")
