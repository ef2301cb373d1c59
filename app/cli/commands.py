"""The command line. Each command imports what it needs, so that help and `status` answer at once."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shoalmap.study.errors import StudyError

if TYPE_CHECKING:
    from shoalmap.results import Results
    from shoalmap.study.spec.loading import StudyFile

app = typer.Typer(
    help="Chart where a simulator crashes or breaks its limits, and find the best design in what is left.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


Study = Annotated[Path, typer.Argument(help="The study file.", show_default=False)]
Dir = Annotated[Path | None, typer.Option("--dir", help="The results folder. [default: STUDY.results]")]
Untracked = Annotated[bool, typer.Option("--untracked", help="Run without Prefect.")]
Runs = Annotated[int | None, typer.Option(min=1, help="Pause after this many more runs.")]
Hours = Annotated[float | None, typer.Option(min=1e-6, help="Start no run after this many hours.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"shoalmap {version('shoalmap')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    pass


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
        typer.Option(help="beam, branin, hosaki, crashing-branin, lightest-beam, calculix-beam or wind-turbine."),
    ] = "beam",
) -> None:
    """Write a working study to start from."""
    from shoalmap.cli.starting import copy_example

    study = copy_example(example, folder)
    print(f"Wrote {study}. Next: shoalmap check {study}")


@app.command()
def check(
    study: Study,
    dir: Dir = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Move the point.")] = None,
) -> None:
    """Validate a study, run one point, and show what was read."""
    from shoalmap.checking import check

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for text in check(_file(study, dir), settings or []):
        print(text, flush=True)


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
) -> None:
    """Start a study, or resume it."""
    from shoalmap.api import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(run(study, dir, untracked=untracked, runs=runs, hours=hours, old_runs=old_runs).summary())


@app.command()
def status(
    study: Study, dir: Dir = None, as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False
) -> None:
    """Show progress, crashes, estimated error and the best design."""
    import json
    from dataclasses import asdict

    summary = _results(study, dir).summary()
    print(json.dumps(asdict(summary), indent=2) if as_json else summary)


@app.command()
def export(
    study: Study,
    dir: Dir = None,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="Write the runs that were set aside.")] = False,
) -> None:
    """Write every run as CSV."""
    from shoalmap.tables.exchange import export_runs

    export_runs(_results(study, dir), sys.stdout, set_aside=set_aside)


@app.command()
def predict(
    study: Study,
    points: Annotated[Path, typer.Argument(help="A CSV or Excel file with a column for each input.")],
    dir: Dir = None,
    confidence: Annotated[float | None, typer.Option(help="Add the column `safe`, at this confidence.")] = None,
) -> None:
    """Write predictions for a table of points as CSV."""
    from shoalmap.tables.exchange import predict_points

    predict_points(_results(study, dir), points, sys.stdout, confidence=confidence)


@app.command("import")
def import_(
    study: Study, runs: Annotated[Path, typer.Argument(help="A CSV or Excel file of runs.")], dir: Dir = None
) -> None:
    """Add runs that were made elsewhere."""
    from shoalmap.tables.exchange import import_runs

    print(import_runs(_file(study, dir), runs))


@app.command()
def ask(
    study: Study,
    count: Annotated[int, typer.Option("-n", "--count", min=1, help="How many points.")] = 1,
    dir: Dir = None,
    safe: Annotated[float | None, typer.Option(help="Draw points that are feasible at this confidence.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Forget earlier points that were not imported.")] = False,
) -> None:
    """Write the next points to run by hand as CSV."""
    from shoalmap.tables.exchange import ask_points

    ask_points(_file(study, dir), count, sys.stdout, safe=safe, afresh=afresh)


@app.command()
def report(study: Study, dir: Dir = None) -> None:
    """Write report.html in the results folder."""
    print(_results(study, dir).report())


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
    from shoalmap.flows.loop.running import check_runnable
    from shoalmap.study.units import to_seconds

    if (cron is None) == (every is None):
        raise StudyError("give one of --cron and --every, such as --cron '0 22 * * *'.")
    file = _file(study, dir)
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


def _file(study: Path, results: Path | None) -> "StudyFile":
    from shoalmap.study.spec.loading import load_study

    return load_study(study, results)


def _results(study: Path, results: Path | None) -> "Results":
    from shoalmap.results import Results

    return Results(_file(study, results))


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="shoalmap")
    except (StudyError, OSError) as error:
        print(f"shoalmap: {error}", file=sys.stderr)
        sys.exit(2)
