"""The command that rebuilds a ledger."""

from shoalmap.cli.common import Dir, Study, app, study_file


@app.command()
def repair(study: Study, dir: Dir = None) -> None:
    """Rebuild a damaged or lost ledger from its backup and the run folders."""
    from shoalmap.flows.repair import repair

    print(repair(study_file(study, dir)))
