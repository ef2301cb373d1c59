"""The commands that show how a study stands."""

from typing import Annotated

import typer

from shoalmap.cli.common import Dir, Study, app, results_of


@app.command()
def status(
    study: Study, dir: Dir = None, as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False
) -> None:
    """Show progress, crashes, and the answer so far."""
    import json

    summary = results_of(study, dir).summary()
    print(json.dumps(summary.as_json(), indent=2) if as_json else summary)


@app.command()
def report(study: Study, dir: Dir = None) -> None:
    """Write report.html in the results folder."""
    print(results_of(study, dir).report())
