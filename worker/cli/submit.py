"""`facesift submit`."""

import json
from typing import Annotated

import typer


def submit(
    sources: Annotated[
        list[str],
        typer.Argument(
            help="Files, folders or URIs. With --live, one RTSP, RTMP or HLS address, or - for "
            "standard input."
        ),
    ],
    wait: Annotated[bool, typer.Option("--wait", help="Print the verdicts as they come.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Send a stream in segments.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one verdict a line.")] = False,
    video_id: Annotated[
        str | None, typer.Option("--id", help="The video id of a single source.")
    ] = None,
    policy: Annotated[str, typer.Option(help="A name from FACESIFT_POLICIES.")] = "default",
    metadata: Annotated[str, typer.Option(help="A JSON object, echoed in verdicts.")] = "{}",
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Stop waiting after this long.")
    ] = None,
) -> None:
    """Send jobs to the workers. Exits with 1 if any source fails or gets an error."""
    from facesift.worker.cli import submitting
    from facesift.worker.cli.failures import load_settings, one_line_failures
    from facesift.worker.client import Client, Job
    from facesift.worker.errors import SetupError

    with one_line_failures():
        if len(sources) > 1 and (live or video_id):
            raise SetupError("--live and --id take a single source")
        try:
            template = Job(video_id=video_id or "-", policy=policy, metadata=json.loads(metadata))
        except ValueError:
            raise SetupError(
                '--metadata must be a JSON object such as {"user": 7}, and --id and --policy short'
            ) from None
        run = submitting.stream if live else submitting.files
        output = submitting.Output(wait or as_json, as_json, timeout)
        with Client(load_settings()) as client:
            try:
                succeeded = run(client, sources, template, bool(video_id), output)
            except TimeoutError as error:
                raise SetupError(str(error)) from None
    raise typer.Exit(int(not succeeded))
