"""The commands that show how a study stands."""

from typing import Annotated

import typer

from shoalmap.cli.common import AsJson, Confidence, Dir, Study, app, results_of, study_file
from shoalmap.study.errors import StudyError


@app.command()
def status(
    study: Study,
    dir: Dir = None,
    as_json: AsJson = False,
    watching: Annotated[bool, typer.Option("--watch", help="Keep it up to date until the study stops.")] = False,
) -> None:
    """Show progress, crashes, and the answer so far."""
    import json

    if watching and as_json:
        raise StudyError("--watch is for people, and --json for programs. Leave one out.")
    if watching:
        from shoalmap.watching import watch

        watch(study_file(study, dir))
        return
    results = results_of(study, dir)
    if as_json:
        print(json.dumps(results.summary().as_json() | results.activity.as_json(), indent=2))
        return
    for line in results.status_lines():
        print(line, flush=True)


@app.command()
def report(
    study: Study,
    dir: Dir = None,
    axes: Annotated[
        list[str] | None, typer.Option(metavar="NAME,NAME", help="The inputs to draw the maps along.")
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="RUN|NAME=VALUE", help="Where to hold the other inputs.")
    ] = None,
    box: Annotated[bool, typer.Option("--box", help="Find the safe box, and show it too.")] = False,
    confidence: Confidence = 0.95,
) -> None:
    """Write report.html in the results folder."""
    from shoalmap.answers import design_from, listed

    results = results_of(study, dir)
    names, design = listed(axes, results.study.inputs), design_from(results, "--at", at)
    print(results.report(axes=names, at=design, box=box, confidence=confidence))
