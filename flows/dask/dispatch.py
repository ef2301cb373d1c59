"""Send runs to Dask workers, one for each free slot, and hand back what comes of them."""

import json
import queue
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.dask import on_worker
from shoalmap.flows.dask.workers import Worker, WorkerAdmission
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import LOG

if TYPE_CHECKING:
    from distributed import Client, Future

_ANSWER_SECONDS = 4
_SCHEDULER_PATIENCE = 600.0
_QUIET_SECONDS = 30.0


@dataclass(frozen=True)
class _Task:
    future: "Future"
    worker: Worker
    job: Job


class Dispatcher:
    """Each task is tied to one worker, so that Dask never repeats or moves one behind the ledger's back."""

    def __init__(self, file: StudyFile, setup: Setup, name: str, longest: float, say: Callable[[str], None]) -> None:
        # Imported here because a study with nothing left to do should not wait for Dask.
        from shoalmap.flows.dask.pools import pool_for

        self._file, self._setup, self._name, self._longest, self._say = file, setup, name, longest, say
        self._pool = pool_for(file, setup.keys.cores)
        self._admission = WorkerAdmission(file, setup, name, self._pool.walltime)
        self._client: Client | None = None
        self._workers: dict[str, Worker] = {}
        self._tasks: dict[int, _Task] = {}
        self._ended: queue.SimpleQueue[tuple[int, Future | None]] = queue.SimpleQueue()
        self._surveyed = self._in_touch = self._last_with_workers = time.monotonic()
        self._demand = 0
        self.most_slots = 0
        self.slot_seconds = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            resources.enter_context(self._pool.opened())
            self._client = self._pool.connect()
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            self._disconnect()

    @property
    def capacity(self) -> int:
        """The runs that could be going at once, when all workers have come."""
        return self._pool.limit or max(self._slots, 1)

    @property
    def free_slots(self) -> int:
        return max(self._slots - len(self._tasks), 0)

    def place(self, preferred_host: str, avoid: str = "") -> Worker | None:
        """A worker with a free slot and the time for a run. It is on the host `avoid` only if no other is free."""
        free = [
            worker for worker in self._workers.values() if len(worker.runs) < worker.slots and self._has_time(worker)
        ]
        return min(
            free,
            key=lambda worker: (worker.host == avoid, worker.host != preferred_host, len(worker.runs)),
            default=None,
        )

    def submit(self, run: int, job: Job, worker: Worker) -> None:
        """`run` is any number by which the caller will know the outcome."""
        assert self._client is not None
        # A key that Dask has seen would return that call's result.
        key = f"run-{self._name}-{Path(job.folder).name}-{uuid.uuid4().hex[:6]}"
        future = self._client.submit(attempt, worker.own(job), key=key, workers=[worker.address], pure=False)
        self._tasks[run] = _Task(future, worker, job)
        worker.runs.add(run)
        future.add_done_callback(lambda done: self._ended.put((run, done)))

    def tend(self, demand: int) -> None:
        """Keep as many workers as `demand` runs need, and learn of those that came or went."""
        short_handed = self._slots < min(demand, self.capacity) or not self._workers
        if time.monotonic() - self._surveyed > (0.1 if short_handed else 1.0) or demand > self._demand:
            self._survey()
            idle = {worker.name for worker in self._workers.values() if not worker.runs}
            spent = {worker.name for worker in self._workers.values() if not self._has_time(worker)}
            self._pool.provide(demand, list(self._workers.values()), idle, spent & idle)
        self._demand = max(demand, self._demand)

    def collect(self, seconds: float) -> Iterator[tuple[int, Outcome | None]]:
        """Wait for outcomes. None stands for a run whose worker has gone, and whose fate is not known."""
        with suppress(queue.Empty):
            while True:
                run, future = self._ended.get(timeout=seconds)
                seconds = 0
                task = self._tasks.get(run)
                if task and future in (None, task.future):
                    outcome = self._outcome(task) if future else None
                    del self._tasks[run]
                    task.worker.runs.discard(run)
                    yield run, outcome

    def cancel_all(self, deadline: float) -> Iterator[tuple[int, Outcome]]:
        """End every simulation, and yield the outcomes that come by `deadline`."""
        for worker in self._workers.values():
            folders = [worker.own(self._tasks[run].job).folder for run in worker.runs]
            if folders and self._client and not worker.shares_results:
                with suppress(OSError):
                    self._client.run(on_worker.cancel, folders, workers=[worker.address], wait=True, callback_timeout=2)
        while self._tasks and time.monotonic() < deadline:
            yield from ((run, outcome) for run, outcome in self.collect(0.1) if outcome)

    @property
    def _slots(self) -> int:
        slots = sum(worker.slots for worker in self._workers.values())
        return min(slots, self._pool.limit or slots)

    def _has_time(self, worker: Worker) -> bool:
        return worker.has_time_for(1.25 * self._longest if self._longest else self._setup.keys.timeout or 0.0)

    def _outcome(self, task: _Task) -> Outcome | None:
        if task.future.status == "error":
            error = task.future.exception(_ANSWER_SECONDS)
            if type(error).__name__ != "KilledWorker":
                return Outcome(Status.ERROR, f"the worker {task.worker.name} failed: {error!r}", host=task.worker.host)
        if task.future.status != "finished":
            return None
        try:
            outcome: Outcome = task.future.result(_ANSWER_SECONDS)
        except Exception:  # However Dask reports it, the outcome is still in the run's folder.
            return None
        if outcome.is_result:
            self._longest = max(self._longest, outcome.seconds or 0.0)
        if not task.worker.shares_results:
            _leave_a_trace(task, outcome)
        return outcome

    def _survey(self) -> None:
        now = time.monotonic()
        self.slot_seconds += self._slots * (now - self._surveyed)
        self._surveyed = now
        present = self._present_workers()
        for address in self._workers.keys() - present.keys():
            for run in self._workers.pop(address).runs:
                self._ended.put((run, None))
        if joined := {address: facts for address, facts in present.items() if address not in self._workers}:
            with suppress(OSError):  # The next survey finds out who has gone.
                self._workers |= {worker.address: worker for worker in self._admission.admit(self._client, joined)}
        self.most_slots = max(self.most_slots, self._slots)
        if any(map(self._has_time, self._workers.values())) or self._tasks:
            self._last_with_workers = now
        elif now - self._last_with_workers > _QUIET_SECONDS:
            self._last_with_workers = now + 20 * _QUIET_SECONDS
            self._say("Waiting for a Dask worker that can take a run.")

    def _present_workers(self) -> dict[str, dict[str, Any]]:
        try:
            self._client = self._client or self._pool.connect(_ANSWER_SECONDS)
            if self._client.status != "running":
                raise OSError("the connection closed")
            facts = self._client.sync(self._client.scheduler.identity, n_workers=-1, callback_timeout=_ANSWER_SECONDS)
        except (OSError, StudyError) as error:
            if self._client:
                self._say("The Dask scheduler does not answer. Simulations go on, and it is tried again.")
            self._disconnect()
            if time.monotonic() - self._in_touch > _SCHEDULER_PATIENCE:
                raise self._file.fault(
                    f"cluster: the Dask scheduler has gone ({error}). Run again once it is back."
                ) from None
            return {}
        self._in_touch = time.monotonic()
        return dict(facts["workers"])

    def _disconnect(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.close(timeout=1)
            self._client = None


def _leave_a_trace(task: _Task, outcome: Outcome) -> None:
    """The driver's copy of a run whose files stay on its worker."""
    folder = Path(task.job.folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "inputs.json").write_text(json.dumps(task.job.point, indent=1))
    origin = f"{task.worker.host}:{task.worker.own(task.job).folder}"
    (folder / LOG).write_text(f"[the end of the log in {origin}]\n{outcome.log_tail}\n")
