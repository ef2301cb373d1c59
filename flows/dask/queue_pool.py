"""Workers that are jobs of a batch queue. A job is released only when it has no run."""

import asyncio
import itertools
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import dask.config

from shoalmap.adapters.queues import QUEUES, Ending, JobState, Phase, job_states
from shoalmap.flows.dask.class_pool import ClassPool
from shoalmap.flows.dask.job_commands import JobCommands
from shoalmap.flows.dask.job_request import JobRequest
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

# What queues say when they are full or slow. Other words count as that too, once a job has been accepted.
_BUSY = re.compile(
    r"(Max|Grp)Submit|timed out|temporar|try again|retrying|unable to contact|(cannot|failed to) connect|not responding"
    r"|would exceed|maximum number of jobs|jobs are allowed|threshold reached|MAX_JOBS",
    re.IGNORECASE,
)
_TRIES_IF_NOT_BUSY = 3
_LONGEST_PAUSE = 120.0
_REFUSED_PATIENCE = 6 * 3600.0
# A job on a dead node can be ending for hours.
_ENDING_PATIENCE = 60.0


@dataclass
class _Job:
    handle: Any
    """dask-jobqueue's object for it."""
    submitted: float = field(default_factory=time.monotonic)
    worker: Worker | None = None
    """Its worker, present or gone, once that has joined."""
    state: JobState = field(default_factory=lambda: JobState(Phase.WAITING))
    asked: float = field(default_factory=time.monotonic)
    """When the question was put that gave `state`."""
    ending_since: float | None = None
    in_doubt: bool = False
    """Whether a run's outcome waits for the next `state`."""


class QueuePool(ClassPool):
    def __init__(
        self, file: StudyFile, simulator: SimulatorKeys, say: Callable[[str], None], cluster_class: Any
    ) -> None:
        super().__init__(file, simulator, say, cluster_class)
        request = JobRequest(file, simulator, cluster_class.job_cls)
        self._queue, self._options, self._slots_each = request.queue, request.options, request.slots
        self.walltime = request.walltime
        self._jobs: dict[str, _Job] = {}
        self._names = (f"job-{number}" for number in itertools.count(1))
        self._submission: Future[None] | None = None
        self._question: tuple[float, Future[dict[str, JobState]]] | None = None
        self._began = self._last_with_jobs = time.monotonic()
        self._next_question = self._next_submission = 0.0
        self._refusals = self._failed_starts = 0
        self._ever_accepted = False
        self._last_refusal = ""

    @contextmanager
    def _started(self) -> Iterator[None]:
        # A suspended worker is silent, and Dask would drop it. One that has died closes its connection.
        with dask.config.set({"distributed.scheduler.worker-ttl": None}), super()._started():
            self._commands = JobCommands(self._cluster)
            try:
                yield
            finally:
                if self._submission:
                    wait([self._submission], 1)
                    self._submission.cancel()
                # A job with runs is left to finish them. It then ends by itself, and the next driver collects them.
                for job in self._jobs.values():
                    if not (job.worker and job.worker.runs):
                        self._commands.cancel(job.handle)
                self._commands.finish()

    def provide(self, demand: int, workers: list[Worker]) -> None:
        for worker in workers:
            self._register(worker)
        self._check_submission()
        self._read_answer()
        for name, job in list(self._jobs.items()):
            if self._is_finished(job):
                self._release(name)
        target = self._workers_for(demand, workers)
        serving = {name: job for name, job in self._jobs.items() if not (job.worker and job.worker.retired)}
        spare = [name for name, job in serving.items() if job.handle.job_id and not (job.worker and job.worker.runs)]
        spare.sort(key=lambda name: (serving[name].worker is not None, -serving[name].submitted))
        for name in spare[: max(len(serving) - target, 0)]:
            self._release(name)
        if len(serving) < target and not self._submission and time.monotonic() > self._next_submission:
            handles = [self._commands.new_job(next(self._names)) for _ in range(min(target - len(serving), 20))]
            self._jobs |= {handle.name: _Job(handle) for handle in handles}
            self._submission = self._commands.submit(handles)
        self._ask_if_due()

    def job_state(self, worker: Worker, since: float) -> JobState | None:
        job = self._jobs.get(worker.name)
        if job is None or job.worker is not worker or self._queue not in QUEUES:
            return JobState(Phase.UNKNOWN)
        self._read_answer()
        if job.asked > since or job.state.phase is Phase.OVER:
            return job.state
        job.in_doubt = True
        self._ask_if_due()
        return None

    def waiting_for(self) -> str:
        if ids := [job.handle.job_id for job in self._jobs.values() if job.handle.job_id]:
            return f"the queue to start job {', '.join(ids[:3])}{' and others' * (len(ids) > 3)}"
        return "the queue to accept a job"

    def _register(self, worker: Worker) -> None:
        if worker.retired:
            return
        if worker.name not in self._jobs:
            # A submission that timed out may have been accepted all the same.
            self._jobs[worker.name] = _Job(self._commands.new_job(worker.name))
            self._jobs[worker.name].handle.job_id = worker.report.job and worker.report.job.id
        job = self._jobs[worker.name]
        if job.worker is not worker:
            job.worker, job.asked = worker, time.monotonic()
            job.state = JobState(Phase.RUNNING if self._queue in QUEUES else Phase.UNKNOWN)
            self._failed_starts = 0

    def _is_finished(self, job: _Job) -> bool:
        worker = job.worker
        if worker is None:
            return job.state.phase is Phase.OVER
        return not worker.runs and (worker.retired or worker.is_spent or job.state.phase is Phase.OVER)

    def _release(self, name: str) -> None:
        job = self._jobs.pop(name)
        self._next_submission = min(self._next_submission, time.monotonic() + 1)  # That may make room.
        if job.worker is None and job.state.phase is Phase.OVER:
            self._commands.cancel(job.handle)  # One that is held, or in an error state, is still listed.
            self._count_failed_start(job)
        # If the queue could not say what became of a vanished worker, its simulations may be alive.
        elif not (job.worker and job.worker.retired and job.state.phase is Phase.UNKNOWN):
            self._commands.cancel(job.handle)
        if job.worker:
            job.worker.retired = True

    def _count_failed_start(self, job: _Job) -> None:
        self._failed_starts += 1
        own = re.compile(rf"(?<!\d){re.escape(job.handle.job_id)}(?!\d)")
        logs = [path for path in (self._file.results / "jobs").iterdir() if own.search(path.name)]
        log = "".join(path.read_text(errors="replace")[-2000:] for path in sorted(logs)).strip()
        accepted = sum(bool(other.handle.job_id) for other in self._jobs.values())
        if self._failed_starts > 2 * accepted + 3 or "No module named" in log:
            raise self._file.fault(
                f"cluster: job {job.handle.job_id} {job.state.ending or 'ended'} before its worker came. "
                + (f"Its log:\n{log}" if log else f"It left no log in {self._options['log_directory']}.")
            )

    def _check_submission(self) -> None:
        now = time.monotonic()
        if any(job.handle.job_id for job in self._jobs.values()):
            self._ever_accepted, self._last_with_jobs = True, now
        if not (self._submission and self._submission.done()):
            return
        error, self._submission = self._submission.exception(), None
        if error is None:
            self._refusals = 0
            return
        self._jobs = {name: job for name, job in self._jobs.items() if job.handle.job_id or job.worker}
        self._ever_accepted |= bool(self._jobs)
        self._refusals += 1
        self._next_submission = now + min(2.0 ** min(self._refusals - 1, 10), _LONGEST_PAUSE)
        may_pass = self._ever_accepted or _BUSY.search(str(error))
        if (not may_pass and self._refusals >= _TRIES_IF_NOT_BUSY) or now > self._last_with_jobs + _REFUSED_PATIENCE:
            raise self._file.fault(f"cluster: a job could not be submitted: {error}")
        if may_pass and (words := re.sub(r"\d+", "", str(error))) != self._last_refusal:
            self._last_refusal = words
            self._say(f"The queue refused a job ({error}). It is tried again, and accepted jobs go on.")

    def _ask_if_due(self) -> None:
        """One question covers all jobs. They are put more rarely as a wait or a study gets long, to spare the queue."""
        now = time.monotonic()
        if self._question or now < self._next_question or self._queue not in QUEUES:
            return
        jobs = [job for job in self._jobs.values() if job.handle.job_id]
        if any(
            job.in_doubt or (not job.worker and now - job.asked > min(2 + (now - job.submitted) / 5, _LONGEST_PAUSE))
            for job in jobs
        ):
            asking = asyncio.to_thread(job_states, self._queue, [job.handle.job_id for job in jobs])
            self._question = now, self._commands.in_background(asking)
            self._next_question = now + min(0.5 + (now - self._began) / 120, 15)

    def _read_answer(self) -> None:
        if not (self._question and self._question[1].done()):
            return
        asked, states, self._question = self._question[0], self._question[1].result(), None
        for job in self._jobs.values():
            if (state := states.get(job.handle.job_id)) and job.asked < asked and job.state.phase is not Phase.OVER:
                if state.phase is Phase.ENDING:
                    job.ending_since = job.ending_since or asked
                    if asked > job.ending_since + _ENDING_PATIENCE:
                        state = JobState(Phase.OVER, Ending.OTHER)
                elif state.phase is Phase.WAITING and job.worker:
                    state = JobState(Phase.OVER, Ending.REQUEUED)
                job.state, job.asked, job.in_doubt = state, asked, False
