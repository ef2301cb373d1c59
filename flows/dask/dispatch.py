"""Send runs to Dask workers, one for each free slot, and hand back what comes of them."""

import math
import queue
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.dask import on_worker
from shoalmap.flows.dask.admission import WorkerAdmission
from shoalmap.flows.dask.logs import import_dask
from shoalmap.flows.dask.sent_run import ANSWER_SECONDS, SentRun
from shoalmap.flows.dask.workers import Worker
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.loading import StudyFile

if TYPE_CHECKING:
    from distributed import Client

CANCEL_SECONDS = 5.0
"""How long to wait for the outcomes of runs that have been cancelled."""
_SCHEDULER_PATIENCE = 600.0
_QUIET_SECONDS = 30.0


class Dispatcher:
    """Each task is tied to one worker, so that Dask never repeats or moves one behind the ledger's back."""

    def __init__(self, file: StudyFile, setup: Setup, name: str, longest: float, say: Callable[[str], None]) -> None:
        """`longest` is the most seconds that a run has taken, or 0 while none has succeeded."""
        # Imported here because a study with nothing left to do should not wait for Dask.
        import_dask()
        from shoalmap.flows.dask.pool_choice import pool_for

        self._file, self._setup, self._name, self._longest, self._say = file, setup, name, longest, say
        self._pool = pool_for(file, setup.keys, say)
        self._admission = WorkerAdmission(file, setup, name, self._pool)
        self._client: Client | None = None
        self._workers: dict[str, Worker] = {}
        self._sent: dict[int, SentRun] = {}
        self._returned: queue.SimpleQueue[tuple[int, object]] = queue.SimpleQueue()
        self._unsettled: dict[int, SentRun] = {}
        """Runs that their worker has returned or left, until their outcome is known."""
        self._updated = self._last_answer = self._last_with_workers = time.monotonic()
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
        free = sum(worker.slots - len(worker.runs) for worker in self._workers.values() if worker.is_free)
        return max(min(free, self.capacity - len(self._sent)), 0) if self._pool.limit else free

    def place(self, preferred_host: str, avoid: str = "") -> Worker | None:
        """A worker with a free slot and the time for a run. It is on the host `avoid` only if no other is free."""
        return min(
            (worker for worker in self._workers.values() if worker.is_free and self._has_time(worker)),
            key=lambda worker: (worker.host == avoid, worker.host != preferred_host, len(worker.runs)),
            default=None,
        )

    def submit(self, run: int, job: Job, worker: Worker) -> None:
        """`run` is any number by which the caller will know the outcome."""
        assert self._client is not None
        # A key that Dask has seen would return that call's result.
        key = f"run-{self._name}-{Path(job.folder).name}-{uuid.uuid4().hex[:6]}"
        if worker.shares_results:
            # Made from here, or NFS would go on telling this machine that it is not there.
            with suppress(OSError):  # The worker reports a full disk.
                RunFolder(job.folder).control.mkdir(parents=True, exist_ok=True)
        future = self._client.submit(attempt, worker.own(job), key=key, workers=[worker.address], pure=False)
        self._sent[run] = SentRun(job, worker, future)
        worker.runs.add(run)
        future.add_done_callback(lambda _: self._returned.put((run, key)))

    def scale_for(self, demand: int) -> None:
        """Keep as many workers as `demand` runs need, and learn of those that came or went."""
        too_few = self._slots < min(demand, self.capacity) or not self._workers
        pause = min(0.1 + len(self._workers) / 50, 1.0) if too_few else 1.0
        if time.monotonic() - self._updated > pause or demand > self._demand:
            self._update_workers()
            self._pool.provide(demand, list(self._workers.values()))
        self._demand = max(demand, self._demand)

    def collect(self, seconds: float) -> Iterator[tuple[int, Outcome | None]]:
        """Wait for outcomes. None stands for a run whose worker has gone, and whose fate is not known."""
        with suppress(queue.Empty):
            while True:
                run, key = self._returned.get(timeout=seconds)
                seconds, sent = 0, self._sent.get(run)
                if sent and sent.future.key == key and run not in self._unsettled:
                    sent.receive()
                    self._unsettled[run] = sent
        for run, sent in list(self._unsettled.items()):
            if sent.settle(self._pool.job_state):
                del self._sent[run], self._unsettled[run]
                sent.worker.runs.discard(run)
                if sent.outcome and (self._longest or sent.outcome.status is Status.OK):
                    self._longest = max(self._longest, sent.outcome.seconds or 0.0)
                yield run, sent.outcome

    def cancel_all(self) -> Iterator[tuple[int, Outcome]]:
        """End every simulation, and yield the outcomes that come in time."""
        deadline = time.monotonic() + CANCEL_SECONDS
        for worker in self._workers.values():
            folders = [worker.own(self._sent[run].job).folder for run in worker.runs]
            if folders and self._client and not worker.shares_results:
                with suppress(OSError):
                    self._client.run(on_worker.cancel, folders, workers=[worker.address], wait=True, callback_timeout=2)
        while self._sent and time.monotonic() < deadline:
            yield from ((run, outcome) for run, outcome in self.collect(0.1) if outcome)
        for sent in self._sent.values():
            sent.worker.runs.clear()  # Its job is then cancelled with the rest.

    @property
    def _slots(self) -> int:
        slots = sum(worker.slots for worker in self._workers.values())
        return min(slots, self._pool.limit or slots)

    def _has_time(self, worker: Worker) -> bool:
        """Quick crashes say nothing about a run's length, so until one has succeeded it may take all its timeout."""
        timeout = self._setup.keys.timeout
        if self._longest:
            return worker.has_time_for(min(1.25 * self._longest, timeout or math.inf))
        no_better_will_come = not self._pool.starts_workers and (timeout or 0.0) > worker.life
        return no_better_will_come or worker.has_time_for(timeout or 0.0)

    def _update_workers(self) -> None:
        now = time.monotonic()
        interval, self._updated = now - self._updated, now
        self.slot_seconds += self._slots * interval
        present = self._present_workers()
        for address in self._workers.keys() - present.keys():
            gone = self._workers.pop(address)
            gone.retired = True
            for run in gone.runs:
                self._returned.put((run, self._sent[run].future.key))
        for address, facts in present.items():
            assert self._client is not None
            if worker := self._workers.get(address) or self._admission.admit(self._client, address, facts):
                self._workers[address] = worker
                worker.note_report(facts["last_seen"], min(interval, 2.0))
                worker.is_spent = not self._has_time(worker)
        self.most_slots = max(self.most_slots, self._slots)
        if self._sent or any(worker.is_free for worker in self._workers.values()):
            self._last_with_workers = now
        elif now - self._last_with_workers > _QUIET_SECONDS:
            self._last_with_workers = now + 20 * _QUIET_SECONDS
            self._say(f"Waiting for {self._pool.waiting_for()}.")

    def _present_workers(self) -> dict[str, dict[str, Any]]:
        try:
            self._client = self._client or self._pool.connect(ANSWER_SECONDS)
            if self._client.status != "running":
                raise OSError("the connection closed")
            facts = self._client.sync(self._client.scheduler.identity, n_workers=-1, callback_timeout=ANSWER_SECONDS)
        except (OSError, StudyError) as error:
            if self._client:
                self._say("The Dask scheduler does not answer. Simulations go on, and it is tried again.")
            self._disconnect()
            if time.monotonic() - self._last_answer > _SCHEDULER_PATIENCE:
                raise self._file.fault(
                    f"cluster: the Dask scheduler has gone ({error}). Run again once it is back."
                ) from None
            return {}
        self._last_answer = time.monotonic()
        return dict(facts["workers"])

    def _disconnect(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.close(timeout=1)
            self._client = None
