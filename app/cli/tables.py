"""The commands that read or write tables."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from shoalmap.cli.common import Dir, Study, app, results_of, show_new_answer, study_file


@app.command()
def export(
    study: Study,
    dir: Dir = None,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="Write the runs that were set aside.")] = False,
    durations: Annotated[bool, typer.Option("--durations", help="Add how long each run took, in seconds.")] = False,
    front: Annotated[bool, typer.Option("--front", help="Write the designs on the front of a trade-off.")] = False,
) -> None:
    """Write every run as CSV."""
    from shoalmap.tables.exporting import export_front, export_runs

    if front and (set_aside or durations):
        raise typer.BadParameter("--front writes designs, not runs. Leave out --set-aside and --durations.")
    if front:
        export_front(results_of(study, dir), sys.stdout)
    else:
        export_runs(results_of(study, dir), sys.stdout, set_aside=set_aside, durations=durations)


@app.command()
def predict(
    study: Study,
    points: Annotated[Path, typer.Argument(help="A CSV or Excel file with a column for each input.")],
    dir: Dir = None,
    confidence: Annotated[float | None, typer.Option(help="Add the column `safe`, at this confidence.")] = None,
    outputs: Annotated[list[str] | None, typer.Option(metavar="NAME,NAME", help="Predict only these outputs.")] = None,
) -> None:
    """Write predictions for a table of points as CSV."""
    from shoalmap.answers import listed
    from shoalmap.tables.predicting import predict_points

    results = results_of(study, dir)
    names = outputs and listed(outputs, results.learner.history.outputs)
    predict_points(results, points, sys.stdout, confidence=confidence, outputs=names)


@app.command("import")
def import_(
    study: Study,
    runs: Annotated[Path, typer.Argument(help="A CSV or Excel file of runs.")],
    dir: Dir = None,
    is_own: Annotated[
        bool | None,
        typer.Option(
            "--correct/--add",
            help="The export is this study's and corrects it, or another's and only adds.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Add runs that were made elsewhere, or correct runs from an edited export."""
    from shoalmap.tables.importing import import_runs

    print(import_runs(study_file(study, dir), runs, is_own=is_own), flush=True)
    show_new_answer(study, dir)


@app.command()
def ask(
    study: Study,
    count: Annotated[int, typer.Option("-n", "--count", min=1, help="How many points.")] = 1,
    dir: Dir = None,
    safe: Annotated[float | None, typer.Option(help="Draw points that are feasible at this confidence.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Forget earlier points that were not imported.")] = False,
) -> None:
    """Write the next points to run by hand as CSV."""
    from shoalmap.tables.asking import ask_points

    ask_points(study_file(study, dir), count, sys.stdout, safe=safe, afresh=afresh)
