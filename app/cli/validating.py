"""The command that tests a study's answer."""

import signal
from typing import Annotated

import typer

from shoalmap.cli.common import Dir, Study, Untracked, app


@app.command()
def validate(
    study: Study,
    n: Annotated[int, typer.Option("-n", "--runs", min=1, help="How many fresh runs to make.")] = 50,
    dir: Dir = None,
    untracked: Untracked = False,
) -> None:
    """Test the answer on fresh runs, which then join the study."""
    from shoalmap.api import validate

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(validate(study, n, dir, untracked=untracked).summary())
