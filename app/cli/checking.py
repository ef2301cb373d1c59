"""`check`."""

import signal
from typing import Annotated

import typer

from shoalmap.cli.common import Dir, Study, app, study_file


@app.command()
def check(
    study: Study,
    dir: Dir = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Move the point.")] = None,
) -> None:
    """Validate a study, run one point, and show what was read."""
    from shoalmap.checking import check

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for text in check(study_file(study, dir), settings or []):
        print(text, flush=True)
