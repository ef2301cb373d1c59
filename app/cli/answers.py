"""The commands that ask the models for a safe box, and for which inputs matter."""

import json
import sys
from typing import Annotated

import typer

from shoalmap.cli.common import Around, AsJson, Confidence, Dir, Study, app, results_of


@app.command()
def box(
    study: Study, dir: Dir = None, confidence: Confidence = 0.95, around: Around = None, as_json: AsJson = False
) -> None:
    """Show the largest ranges of the inputs that are safe together."""
    from shoalmap.answers import describe_box, design_from

    results = results_of(study, dir)
    design = design_from(results, "--around", around)
    found = results.safe_box(confidence, design)
    if warning := results.activity.warning:
        print(warning, file=sys.stderr)
    print(json.dumps(found) if as_json else describe_box(results, found, confidence, design))


@app.command()
def sensitivity(
    study: Study,
    outputs: Annotated[list[str] | None, typer.Argument(help="Outputs, or `feasible`.", show_default=False)] = None,
    dir: Dir = None,
    as_json: AsJson = False,
) -> None:
    """Show which inputs matter, for feasibility and for each output."""
    from shoalmap.answers import default_outputs, describe_indices, indices_as_json

    results = results_of(study, dir)
    names = outputs or default_outputs(results)
    if as_json:
        print(json.dumps({name: indices_as_json(results.sensitivity(name)) for name in names}, indent=2))
        return
    for name in names:
        print(*describe_indices(name, results.sensitivity(name)), sep="\n", flush=True)
    print("first: the share of the variance that the input causes alone. total: with its interactions too.")
    if not outputs and (rest := len(results.learner.history.outputs.keys() - set(names))):
        print(f"Name any of the other {rest} outputs to see it.")
