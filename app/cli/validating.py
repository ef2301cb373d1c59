"""The command that tests a study's answer."""

import signal
from typing import Annotated

import typer

from shoalmap.cli.common import Around, Confidence, Dir, Study, Untracked, app, results_of
from shoalmap.study.errors import StudyError


@app.command()
def validate(
    study: Study,
    n: Annotated[int, typer.Option("-n", "--runs", min=1, help="How many fresh runs to make.")] = 50,
    dir: Dir = None,
    untracked: Untracked = False,
    box: Annotated[bool, typer.Option("--box", help="Test the safe box instead.")] = False,
    confidence: Confidence = 0.95,
    around: Around = None,
) -> None:
    """Test the answer on fresh runs, which then join the study."""
    from shoalmap.answers import design_from
    from shoalmap.api import validate

    if not box and (around or confidence != 0.95):
        raise StudyError("--confidence and --around describe a box. Add --box, or leave them out.")
    design = design_from(results_of(study, dir), "--around", around) if around else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(validate(study, n, dir, untracked=untracked, box=box, confidence=confidence, around=design).summary())
