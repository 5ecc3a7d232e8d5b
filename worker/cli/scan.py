"""`facesift scan`."""

from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[list[str], typer.Argument(help="Videos, pictures, or folders of them.")]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A model bundle, in place of the default.")
]


def scan(
    paths: Paths,
    as_json: Annotated[bool, typer.Option("--json", help="Print one verdict a line.")] = False,
    model: Model = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", dir_okay=False, help="Write a page of evidence."),
    ] = None,
    policy: Annotated[str, typer.Option(help="A name from FACESIFT_POLICIES.")] = "default",
) -> None:
    """Judge files and folders. Exits with 1 if any file gets an error."""
    from facesift.worker.media import warm

    # The decoder starts up while the rest is imported.
    warm()
    from facesift.worker.cli.failures import load_settings, one_line_failures
    from facesift.worker.cli.progress import progress_bar
    from facesift.worker.errors import SetupError
    from facesift.worker.pipeline import Pipeline
    from facesift.worker.scan import list_files, scan_files

    with one_line_failures():
        settings = load_settings(model)
        if report and not report.parent.is_dir():
            raise SetupError(f"--report: the folder {report.parent} does not exist")
        pipeline, files = Pipeline(settings, keep_exhibits=bool(report)), list_files(paths)
        cases, failed = [], False
        with progress_bar(len(files)) as advance:
            for case in scan_files(pipeline, files, policy, lambda seconds: advance(0, seconds)):
                advance(1, 0)
                failed |= case[0].error is not None
                if as_json:
                    print(case[0].model_dump_json(ensure_ascii=True), flush=True)
                if report or not as_json:
                    cases.append(case)
        if not as_json:
            from facesift.worker.cli.table import print_table

            print_table(verdict for verdict, _ in cases)
        if report:
            from facesift.worker.report.page import write_report

            try:
                write_report(cases, report, pipeline.bundle, pipeline.runtime)
            except OSError as error:
                raise SetupError(f"cannot write {report}: {error.strerror}") from error
    raise typer.Exit(int(failed))
