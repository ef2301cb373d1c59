"""The Prefect flow that a deployment runs: `shoalmap.scheduled.advance`."""

from shoalmap.flows.prefect.flow import RunLog, run_study
from shoalmap.results import Results
from shoalmap.study.ledger.lock import StudyBusy

# isort: split
from prefect import flow  # After our own modules, which turn its telemetry off.


@flow(name=run_study.name, persist_result=False)
def advance(study: str, dir: str | None = None, runs: int | None = None, hours: float | None = None) -> Results | None:
    """Carry a study forward by at most `runs` simulator runs, starting none after `hours`.

    A schedule may come round while the last run is still going. That is no failure, so this then returns None.
    """
    try:
        return run_study.fn(study, dir, runs, hours)
    except StudyBusy as busy:
        RunLog().say(f"Skipped: {busy}")
        return None
