"""Workers from a Dask cluster class, such as dask-jobqueue's: as many as the work needs, and dead ones replaced."""

import inspect
import math
import os
import re
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.config
from distributed import Client, SpecCluster, Status

from shoalmap.flows.dask.pools import Pool
from shoalmap.flows.dask.workers import Worker
from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.errors import StudyError
from shoalmap.study.importing import import_object
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import to_seconds

# For each queue, by its cancel command: how to ask after a job, and what the answer holds once the job is over.
_QUEUES = {
    "scancel": (
        ["squeue", "--noheader", "--format=%T", "--jobs"],
        r"\A\s*\Z|Invalid job id|COMPLET|CANCEL|FAIL|TIMEOUT",
    ),
    "qdel": (["qstat"], r"Unknown Job Id|has finished|do not exist"),
    "bkill": (["bjobs", "-noheader", "-o", "stat"], r"DONE|EXIT|is not found"),
}
_KEEP_IDLE_SECONDS = 60.0
_RESTART_SECONDS = 20.0


@dataclass
class _Job:
    submitted: float
    asked: float
    last_seen: float | None = None


class QueuePool(Pool):
    def __init__(self, file: StudyFile, cores: int) -> None:
        super().__init__(file, cores)
        self.limit = self.limit or self._runs_in_a_round
        try:
            self._class = import_object(
                ":".join(re.split(r"[.:](?=\w+$)", f"{self._keys.cluster_class}")), "cluster.class"
            )
        except ValueError as error:
            mend = "Queues need the hpc extra: pip install '.[hpc]'." if "dask_jobqueue" in str(error) else ""
            why = error if isinstance(error, StudyError) else "cluster.class: write it as package.Class."
            raise file.fault(f"{why} {mend}") from None
        self._is_queue = hasattr(self._class, "job_cls")
        self._options = self._defaults() | self._keys.options
        if self._is_queue and self.walltime is None:
            self.walltime = self._walltime_asked_for()
        self._jobs: dict[Any, _Job] = {}
        self._demands: deque[tuple[float, int]] = deque()
        self._slots_each = max(self._options.get("cores", cores) // self._options.get("processes", 1) // cores, 1)
        self._target = 0
        self._failed_starts = 0

    def _defaults(self) -> dict[str, Any]:
        if not self._is_queue:
            return {"security": True} if "security" in inspect.signature(self._class).parameters else {}
        # Nodes see the home folder even where they do not see the results, whose path may also hold spaces.
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        private = state / "shoalmap" / digest(str(self._file.results))
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        logs, link = self._option("log_directory") or private, self._file.results / "jobs"
        if link.is_symlink():
            link.unlink()
        if not link.exists():
            link.symlink_to(Path(logs).absolute())
        return {
            "security": True,
            "shared_temp_directory": self._option("shared_temp_directory") or str(private),
            "log_directory": str(logs),
            "job_name": "shoalmap",
            "processes": 1,
            "worker_command": "shoalmap.flows.dask.queue_worker",
        }

    def _option(self, name: str) -> Any:
        """A queue's option, from the study or else from the user's Dask configuration."""
        configured = dask.config.get(f"jobqueue.{self._class.job_cls.config_name}.{name}", None)
        return self._keys.options.get(name) or configured

    def _walltime_asked_for(self) -> float | None:
        queue = self._class.job_cls.config_name
        text = str(self._option("walltime") or "")
        # The short forms differ: 30 is minutes, but seconds to PBS; 1:30 is minutes and seconds, but hours to LSF.
        if short := re.fullmatch(r"(\d+)(?::(\d+))?", text):
            first, second = int(short[1]), int(short[2] or 0)
            if short[2] is None:
                return first * (60 if queue in ("slurm", "lsf") else 1)
            return (first * 60 + second) * (60 if queue == "lsf" else 1)
        try:
            return to_seconds(text) if text else None
        except ValueError as error:
            raise self._file.fault(f"cluster.options.walltime: {error}") from None

    @contextmanager
    def _started(self) -> Iterator[None]:
        options = dict(self._options)
        if self._is_queue:
            no_pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
            options["scheduler_options"] = no_pages | (self._option("scheduler_options") or {})
            quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            options["worker_extra_args"] = [*quiet, *(self._option("worker_extra_args") or [])]
        # Dead jobs are replaced here, under new names; Dask would submit the old ones again.
        with dask.config.set({"distributed.deploy.lost-worker-timeout": "365d"}):
            try:
                self._cluster = self._class(**options)
            except Exception as error:
                raise self._file.fault(f"cluster.options: {self._keys.cluster_class} refused them: {error}") from None
            try:
                yield
            finally:
                if self._is_queue:
                    # Closing would first ask each worker to retire, which takes as long as its slowest answer.
                    for job in list(self._cluster.workers.values()):
                        self._cluster.sync(job.close)
                        job.status = Status.closed
                    self._cluster.workers.clear()
                    self._cluster.worker_spec.clear()
                self._cluster.close()

    def connect(self, seconds: float = 10) -> Client:
        return Client(self._cluster, timeout=seconds, set_as_default=False)

    def provide(self, demand: int, workers: list[Worker], idle: set[str], spent: set[str]) -> None:
        if workers:
            self._slots_each = workers[0].slots
        target = math.ceil(self._recent(min(demand, self.limit or demand)) / self._slots_each)
        if not isinstance(self._cluster, SpecCluster):
            # Such a class picks the workers to end by itself, so it is only made smaller while all are idle.
            if target > self._target or (target < self._target and len(idle) == len(workers)):
                self._cluster.scale(target)
                self._target = target
        elif self._cluster.new_spec:
            self._adapt(
                math.ceil(target / self._options.get("processes", 1) if self._is_queue else target),
                workers,
                idle,
                spent,
            )

    def _recent(self, demand: int) -> int:
        """The largest demand of late, so that jobs are not given up between two rounds."""
        now = time.monotonic()
        while self._demands and self._demands[-1][1] <= demand:
            self._demands.pop()
        self._demands.append((now, demand))
        while self._demands[0][0] < now - _KEEP_IDLE_SECONDS:
            self._demands.popleft()
        return self._demands[0][1]

    def _adapt(self, target: int, workers: list[Worker], idle: set[str], spent: set[str]) -> None:
        now = time.monotonic()
        over: list[Any] = []
        spare: list[Any] = []
        for name in list(self._cluster.worker_spec):
            job = self._jobs.setdefault(name, _Job(now, now))
            own = {worker.name for worker in workers if worker.name == str(name) or worker.name.startswith(f"{name}-")}
            if own:
                job.last_seen, self._failed_starts = now, 0
            if (own <= spent) if own else self._is_dead(name, job, target):
                over.append(name)
            elif own <= idle:
                spare.insert(len(spare) if own else 0, name)
        over += spare[: max(len(self._cluster.worker_spec) - len(over) - target, 0)]
        if over or len(self._cluster.worker_spec) < target:
            try:
                self._cluster.sync(self._resize, over, target)
            except Exception as error:
                raise self._file.fault(f"cluster: a job could not be submitted: {error}") from None

    async def _resize(self, over: list[Any], target: int) -> None:
        # A new name must not be one of those that go, so add first.
        while len(self._cluster.worker_spec) - len(over) < target:
            self._cluster.worker_spec.update(self._cluster.new_worker_spec())
        await self._cluster.scale_down(over)
        for name in over:
            del self._jobs[name]

    def _is_dead(self, name: Any, job: _Job, target: int) -> bool:
        now = time.monotonic()
        if job.last_seen and now - job.last_seen > _RESTART_SECONDS:
            return True
        # A job that has waited long is asked after less often, to spare the queue.
        if now - job.asked < min(2 + (now - (job.last_seen or job.submitted)) / 5, 120):
            return False
        job.asked = now
        submitted = self._cluster.workers.get(name)
        if not _has_left_the_queue(submitted):
            return False
        if job.last_seen is None:
            self._failed_starts += 1
            logs = (self._file.results / "jobs").glob(f"*{submitted.job_id}*")
            log = "".join(path.read_text(errors="replace") for path in logs)[-2000:]
            if self._failed_starts > 2 * target + 2 or "No module named" in log:
                raise self._file.fault(f"cluster: job {submitted.job_id} ended before its worker came. Its log:\n{log}")
        return True


def _has_left_the_queue(job: Any) -> bool:
    """False also when the queue cannot say."""
    if getattr(job, "cancel_command", None) not in _QUEUES or not job.job_id:
        return False
    command, over = _QUEUES[job.cancel_command]
    try:
        answer = subprocess.run([*command, job.job_id], capture_output=True, text=True, timeout=3, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return bool(re.search(over, answer.stdout + answer.stderr))
