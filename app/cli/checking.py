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
    cluster: Annotated[bool, typer.Option("--cluster", help="Send it through the study's cluster.")] = False,
    run: Annotated[int | None, typer.Option(metavar="N", help="Repeat this run, with its seed.")] = None,
) -> None:
    """Validate a study, run one point, and show what was read."""
    from shoalmap.checking import check
    from shoalmap.cluster_check import check_cluster

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for text in (check_cluster if cluster else check)(study_file(study, dir), settings or [], run):
        print(text, flush=True)
