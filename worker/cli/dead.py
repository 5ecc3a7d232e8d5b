"""`facesift dead`."""

from typing import Annotated

import typer

dead = typer.Typer(help="Show and resubmit jobs that failed for good.", no_args_is_help=True)


@dead.command("list")
def show(
    as_json: Annotated[bool, typer.Option("--json", help="Print one dead letter a line.")] = False,
) -> None:
    """Show the dead letters that have not been replayed."""
    from facesift.worker.cli.failures import load_settings, one_line_failures
    from facesift.worker.cli.table import plain
    from facesift.worker.delivery.dead_letters import waiting

    with one_line_failures():
        letters = waiting(load_settings())
    for letter in letters:
        if as_json:
            print(letter.model_dump_json(ensure_ascii=True))
        else:
            sequence = letter.job.sequence if letter.job else None
            name = letter.video_id + ("" if sequence is None else f" (segment {sequence})")
            when, error = f"{letter.submitted_at:%Y-%m-%d %H:%M:%S %Z}", letter.error
            print(plain(f"{when}  {name}  {error.code}: {error.message}"))
    if not letters:
        typer.echo("no dead letters", err=True)


@dead.command()
def replay(
    video_ids: Annotated[
        list[str] | None, typer.Argument(help="Only these videos. Without any, all of them.")
    ] = None,
    code: Annotated[str | None, typer.Option(help="Only errors with this code.")] = None,
) -> None:
    """Submit dead letters' jobs again. Exits with 1 if one cannot be found."""
    from facesift.worker.cli.failures import load_settings, one_line_failures
    from facesift.worker.cli.table import plain
    from facesift.worker.delivery import dead_letters

    with one_line_failures():
        settings = load_settings()
        letters = [
            letter
            for letter in dead_letters.waiting(settings)
            if (not video_ids or letter.video_id in video_ids) and code in (None, letter.error.code)
        ]
        absent = set(video_ids or ()) - {letter.video_id for letter in letters}
        problems = [f"{video_id} has no such dead letter" for video_id in sorted(absent)]
        for letter, found in dead_letters.replay(settings, letters) if letters else ():
            if found:
                print(plain(f"replayed {letter.video_id}"))
            else:
                problems.append(f"Kafka no longer holds {letter.video_id}: submit it again")
    for problem in problems:
        typer.echo(f"facesift: {plain(problem)}", err=True)
    if not letters and not problems:
        typer.echo("no dead letters", err=True)
    raise typer.Exit(int(bool(problems)))
