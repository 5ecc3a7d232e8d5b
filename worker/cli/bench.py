"""`facesift bench`."""

from typing import Annotated

import typer

from facesift.worker.cli.scan import Model, Paths


def bench(
    paths: Paths,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    model: Model = None,
) -> None:
    """Measure throughput, and the time in each stage, on your own videos."""
    from facesift.worker.bench import measure
    from facesift.worker.cli.failures import load_settings, one_line_failures
    from facesift.worker.cli.progress import progress_bar
    from facesift.worker.pipeline import Pipeline
    from facesift.worker.scan import list_files

    with one_line_failures():
        pipeline = Pipeline(load_settings(model))
        files = list_files(paths)
        with progress_bar(len(files)) as advance:
            result = measure(pipeline, files, advance)
    if as_json:
        print(result.model_dump_json())
    else:
        print(f"{result.hardware}; runtime {result.runtime}")
        print(f"{result.files} files read, {result.errors} unreadable")
        print(f"{result.video_s:,.1f} s of video in {result.wall_s:,.2f} s")
        print(f"{result.speed:,.1f} video-hours per hour\n")
        print("Stage     ms per second of video, summed over threads")
        for stage, milliseconds in result.stage_ms.items():
            print(f"{stage:<9}{milliseconds:7.1f}")
    raise typer.Exit(int(result.errors > 0))
