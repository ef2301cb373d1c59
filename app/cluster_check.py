"""`shoalmap check --cluster`: send one run through the study's cluster, and show what its worker found."""

import math
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.checking import Trial
from shoalmap.flows.dask.dispatch import Dispatcher
from shoalmap.flows.dask.workers import Worker
from shoalmap.flows.loop.open_study import check_runnable
from shoalmap.flows.loop.recorder import WORKER_DIED
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import counted, spell_seconds

_POLL_SECONDS = 0.2


def check_cluster(file: StudyFile, settings: list[str], run: int | None = None) -> Iterator[str]:
    """Yield what to show as it becomes known. Raises `StudyError` unless the worker is fit and the run succeeds."""
    setup, trial = check_runnable(file), Trial.of(file, settings, run)
    # A new name each time, since a worker that does not share the results would keep the last outcome.
    name = f"check-{uuid.uuid4().hex[:8]}"
    folder = _cleared(file.results / "check-cluster") / name
    yield f"{file.path.name} is valid. Asking the cluster for a worker."
    began, messages = time.monotonic(), list[str]()
    with Dispatcher(file, setup, name, 0.0, messages.append) as cluster:
        while not (worker := cluster.place("")):
            cluster.scale_for(1)
            time.sleep(_POLL_SECONDS)
            yield from _drained(messages)
        yield f"The worker {worker.name} came after {spell_seconds(time.monotonic() - began)}."
        yield from (f"  {title + ':':10}{text}" for title, text in _findings(worker, file, setup))
        yield from trial.opening(folder)
        try:
            cluster.submit(0, setup.job(folder, trial.point, trial.seed), worker)
            while not (ended := list(cluster.collect(_POLL_SECONDS))):
                cluster.scale_for(1)
                yield from _drained(messages)
        except BaseException:
            RunFolder(folder).cancel()
            list(cluster.cancel_all())
            raise
    [record] = labelled(file.study, [Record(trial.point, trial.seed, ended[0][1] or WORKER_DIED, simulator=0)])
    yield from trial.conclusion(file, record.outcome)


def _cleared(checks: Path) -> Path:
    if any(RunFolder(folder).is_running() for folder in checks.glob("*")):
        raise StudyError(f"another check is running in {checks}. Wait for it.")
    shutil.rmtree(checks, ignore_errors=True)
    checks.mkdir(parents=True, exist_ok=True)
    return checks


def _drained(messages: list[str]) -> Iterator[str]:
    while messages:
        yield messages.pop(0)


def _findings(worker: Worker, file: StudyFile, setup: Setup) -> Iterator[tuple[str, str]]:
    report, keys = worker.report, setup.keys
    yield "host", report.host + (f", in {report.job.queue} job {report.job.id}" if report.job else "")
    left = worker.deadline - time.monotonic()
    short = " That is less than simulator.timeout, so the job may end first." * (left < (keys.timeout or 0))
    yield "time", "no limit is known" if math.isinf(left) else f"{spell_seconds(left)} is left.{short}".rstrip(".")
    needed = worker.slots * keys.cores / file.study.cluster.nodes
    few = ". That is too few, so they would run slowly" * (report.cores < needed)
    yield "cores", f"it may use {report.cores} on its node, for {counted(worker.slots, 'run')} of {keys.cores}{few}"
    if keys.gpus:
        yield "GPUs", f"{', '.join(report.gpus)}, of which each run gets {keys.gpus}"
    for program, path in report.programs.items():
        yield "program", f"{program} is {path}"
    yield "files", f"{len(report.unseen)} were sent to {worker.mirror}" if report.unseen else "it sees all the study's"
    yield "results", f"{file.results} is {worker.sharing}"
    if not worker.shares_results:
        yield "", f"Runs happen under {worker.mirror}, and only their outcomes come back."
    elif report.host == socket.gethostname():
        yield "", "The worker is on this machine, so that says nothing about other nodes."
