"""Prefect tasks for a round of one's own: `propose`, then `simulate` for each, then `record`.

They keep nothing between calls. The ledger and the runs' folders do, so a flow that is killed or retried loses no run
and repeats none.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx
from prefect import get_client, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import CancelledRun, PrefectException

from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.loop.backlog import under_way
from shoalmap.flows.loop.observer import Observers
from shoalmap.flows.loop.open_study import OpenStudy, open_study, reason_from
from shoalmap.flows.prefect.flow import RunLog
from shoalmap.flows.prefect.tracking import is_cancelled
from shoalmap.results import Results
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Stint
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import load_study

_CANCEL_POLL_SECONDS = 3.0
# A study has one writer, and a flow may call these tasks from several threads.
_ONE_WRITER = threading.Lock()


@dataclass(frozen=True)
class Simulation:
    """One attempt at a run."""

    run: int
    """Its number in the study. A control run's is negative."""
    job: Job = field(repr=False)
    outcome: Outcome = field(default_factory=lambda: Outcome(Status.PENDING))
    """As the simulator reported it. The study labels it in `record`."""

    @property
    def point(self) -> Point:
        return self.job.point

    @property
    def folder(self) -> Path:
        return Path(self.job.folder)


@task(cache_policy=NO_CACHE, persist_result=False)
def propose(study: str | Path, n: int | None = None, dir: str | Path | None = None) -> list[Simulation]:
    """What to simulate next: the runs that are unfinished or must be repeated, or else a round of `n` new points.

    `n` is the study's `batch` by default. The list is empty once the study is over.
    """
    if n is not None and not (isinstance(n, int) and n > 0):
        raise StudyError(f"propose: found {n!r} as n. Ask for a whole number of points above 0.")
    _check_not_cancelled()
    with _opened(study, dir) as opened:
        opened.collect_from_disk()
        while not opened.fault:
            opened.recorder.review(surprises=not opened.backlog)
            opened.health.check_outputs(round_is_over=not opened.backlog)
            if opened.may_choose and not opened.backlog:
                opened.propose(n or opened.file.study.batch_size)
            if ready := list(opened.recorder.ready())[: max(opened.budget - len(opened.finished), 0)]:
                return [Simulation(record.id, opened.start(record, "")) for record in ready]
            if not opened.backlog or len(opened.finished) >= opened.budget:
                break
            time.sleep(0.1)
        opened.save_stint(Stint(opened.backlog.since, time.time(), stop_reason=opened.stop_reason()))
        return []


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="run {simulation.run}")
def simulate(simulation: Simulation) -> Simulation:
    """Carry it out on the machine that runs this task, unless that has been done, and return it with its outcome."""
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(attempt, simulation.job)
        try:
            while not wait([outcome], _CANCEL_POLL_SECONDS).done:
                _check_not_cancelled()
        finally:
            if not outcome.done():
                RunFolder(simulation.folder).cancel()
    return replace(simulation, outcome=outcome.result())


@task(cache_policy=NO_CACHE, persist_result=False)
def record(study: str | Path, simulations: Simulation | Iterable[Simulation], dir: str | Path | None = None) -> Results:
    """Put outcomes in the ledger, and return the study as it then stands. One that is there already is passed over."""
    with _opened(study, dir) as opened:
        for simulation in [simulations] if isinstance(simulations, Simulation) else simulations:
            if simulation.outcome.status is Status.PENDING:
                raise StudyError(f"record: run {simulation.run} has no outcome. Give it what `simulate` returns.")
            if not simulation.folder.is_relative_to(opened.file.results):
                raise StudyError(f"record: {simulation.folder} is not a run of {opened.file.results}. Name its study.")
            waiting = opened.backlog.waiting.get(simulation.run)
            if waiting and under_way(waiting) and opened.backlog.folder(waiting).path == simulation.folder:
                opened.record(simulation.run, simulation.outcome)
        if opened.fault:
            raise opened.fault
    return Results(opened.file)


@contextmanager
def _opened(study: str | Path, dir: str | Path | None) -> Iterator[OpenStudy]:
    """Each flow run has the study's retries to spend, as each call of `run` has."""
    since = runtime.flow_run.scheduled_start_time.timestamp()
    with _ONE_WRITER, open_study(load_study(study, dir), Observers(RunLog()), since=since) as opened:
        try:
            yield opened
        except StudyError as error:
            opened.save_stint(Stint(since, time.time(), stop_reason=reason_from(error)))
            raise


def _check_not_cancelled() -> None:
    """Prefect does not stop a task that runs in a thread. While its server is away, the study goes on."""
    cancelled = False
    if flow_run := runtime.flow_run.id:
        with suppress(httpx.HTTPError, PrefectException), get_client(sync_client=True) as client:
            cancelled = is_cancelled(client, flow_run)
    if cancelled:
        raise CancelledRun("The flow run was cancelled.")
