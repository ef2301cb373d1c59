"""The commands that start a study and carry it forward."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from shoalmap.cli.common import Dir, Hours, Runs, Study, Untracked, app, study_file
from shoalmap.study.errors import StudyError


@app.command()
def demo(untracked: Untracked = False) -> None:
    """Run the beam example, into ./shoalmap-demo."""
    from shoalmap.cli.starting import copy_example

    study = copy_example("beam", Path("shoalmap-demo"), keep_edits=True)
    print(f"The study is {study}.", file=sys.stderr)
    run(study, untracked=untracked)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")],
    example: Annotated[
        str,
        typer.Option(
            help="beam, branin, hosaki, crashing-branin, lightest-beam, beam-front, reliable-beam, xfoil, "
            "calculix-beam, wind-turbine or reliable-turbine."
        ),
    ] = "beam",
) -> None:
    """Write a working study to start from."""
    from shoalmap.cli.starting import copy_example

    study = copy_example(example, folder)
    print(f"Wrote {study}. Next: shoalmap check {study}")


@app.command()
def run(
    study: Study,
    dir: Dir = None,
    untracked: Untracked = False,
    runs: Runs = None,
    hours: Hours = None,
    old_runs: Annotated[
        Literal["keep", "set-aside"] | None, typer.Option(help="What to do with runs of a changed simulator.")
    ] = None,
    points: Annotated[Path | None, typer.Option(help="Simulate just the points in this CSV or Excel file.")] = None,
) -> None:
    """Start a study, or resume it."""
    from shoalmap.api import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(run(study, dir, untracked=untracked, runs=runs, hours=hours, old_runs=old_runs, points=points).summary())


@app.command()
def serve(
    study: Study,
    cron: Annotated[str | None, typer.Option(help="When to run, such as '0 22 * * *'.")] = None,
    every: Annotated[str | None, typer.Option(help="Or how often, such as '6 h'.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of --cron, such as Europe/Paris. [default: UTC]")] = None,
    dir: Dir = None,
    runs: Runs = None,
    hours: Hours = None,
) -> None:
    """Carry a study forward on a schedule, as a Prefect deployment."""
    from shoalmap.flows.loop.open_study import check_runnable
    from shoalmap.study.units import to_seconds

    if (cron is None) == (every is None):
        raise StudyError("give one of --cron and --every, such as --cron '0 22 * * *'.")
    file = study_file(study, dir)
    check_runnable(file)

    from shoalmap.flows.prefect.deployment import schedule_for, serve
    from shoalmap.scheduled import advance

    try:
        seconds = to_seconds(every) if every else None
    except ValueError as error:
        raise StudyError(f"--every: {error}") from None
    parameters = {"study": str(file.path), "dir": str(file.results), "runs": runs, "hours": hours}
    serve(advance, file, schedule_for(cron, seconds, timezone), parameters, lambda text: print(text, file=sys.stderr))


@app.command()
def schema() -> None:
    """Write the JSON Schema of the study file."""
    import json

    from shoalmap.schema import study_schema

    print(json.dumps(study_schema(), indent=1))
