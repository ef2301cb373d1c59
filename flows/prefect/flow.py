"""A whole study as a Prefect flow."""

from pathlib import Path

from prefect import flow, get_run_logger

from shoalmap.api import carry_forward
from shoalmap.flows.loop.loop import Allowance
from shoalmap.flows.loop.observer import Observer
from shoalmap.flows.prefect.tracking import FLOW_NAME
from shoalmap.flows.versions.reconcile import OldRuns
from shoalmap.results import Results
from shoalmap.study.spec.loading import load_study


class RunLog(Observer):
    """Writes to the log of the flow run or task run that is calling."""

    def __init__(self) -> None:
        self._logger = get_run_logger()

    def say(self, message: str) -> None:
        self._logger.info("%s", message)


@flow(name=FLOW_NAME, persist_result=False)
def run_study(
    study: str | Path,
    dir: str | Path | None = None,
    runs: int | None = None,
    hours: float | None = None,
    old_runs: OldRuns | None = None,
) -> Results:
    """Start or resume a study, by at most `runs` simulator runs and starting none after `hours`."""
    log = RunLog()
    results = carry_forward(load_study(study, dir), log, Allowance(runs, hours), old_runs=old_runs, track=True)
    log.say(str(results.summary()))
    return results
