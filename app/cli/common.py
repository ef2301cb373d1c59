"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Confidence = Annotated[float, typer.Option(help="How sure the models must be of each design in the box.")]
Around = Annotated[list[str] | None, typer.Option(metavar="RUN|NAME=VALUE", help="A design that the box must contain.")]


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


def study_file(study: Path, results: Path | None) -> "StudyFile":
    from shoalmap.study.spec.loading import load_study

    return load_study(study, results)


def results_of(study: Path, results: Path | None) -> "Results":
    from shoalmap.results import Results

    return Results(study_file(study, results))


def show_new_answer(study: Path, results: Path | None) -> None:
    """Fit the models to runs that have just changed, so that `status` need not."""
    changed = results_of(study, results)
    if changed.known_assessment is None:
        print("That is saved. Working out the new answer...", file=sys.stderr)
        for line in changed.summary().answer_lines():
            print(line, file=sys.stderr)
