"""The Prefect flow that a deployment runs: `shoalmap.scheduled.advance`."""

from shoalmap.api import carry_forward
from shoalmap.flows.loop.loop import Allowance
from shoalmap.flows.prefect.deployment import FlowLog, as_flow
from shoalmap.study.ledger.lock import StudyBusy
from shoalmap.study.spec.loading import load_study


@as_flow
def advance(study: str, dir: str | None = None, runs: int | None = None, hours: float | None = None) -> str:
    """Carry a study forward by at most `runs` simulator runs, starting none after `hours`."""
    log = FlowLog()
    try:
        results = carry_forward(load_study(study, dir), log, Allowance(runs, hours), old_runs=None, track=True)
        message = str(results.summary())
    except StudyBusy as busy:
        message = f"Skipped: {busy}"
    log.say(message)
    return message
