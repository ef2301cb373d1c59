"""What every source of workers does. By itself, it is a scheduler that someone else runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dask.config
from distributed import Client, Security

from shoalmap.adapters.queues import JobState, Phase
from shoalmap.flows.dask.logs import unlogged
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

QUIET_DASK = {
    # Dask's web pages have no password, and its self-measurement costs more than our tasks do.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.dashboard.bokeh-application": {},
}


class Pool:
    starts_workers = False
    """Whether a worker that is short of time is replaced by a new one."""

    def __init__(self, file: StudyFile, simulator: SimulatorKeys, say: Callable[[str], None]) -> None:
        self._file, self._keys, self._simulator, self._say = file, file.study.cluster, simulator, say
        self.limit = self._keys.workers
        """The most runs at once."""
        self.walltime = self._keys.walltime

    @contextmanager
    def opened(self) -> Iterator[None]:
        with unlogged(), dask.config.set(QUIET_DASK), self._started():
            yield

    @contextmanager
    def _started(self) -> Iterator[None]:
        yield

    def connect(self, seconds: float = 10) -> Client:
        files = {key: str(self._file.folder / value) for key, value in self._keys.options.items()}
        try:
            security = Security(require_encryption=True, **files) if files else None
            return Client(self._keys.address, security=security, timeout=seconds, set_as_default=False)
        except (OSError, TypeError, ValueError, RuntimeError) as error:
            raise self._file.fault(
                f"cluster.address: no Dask scheduler answers at {self._keys.address}: {error}"
            ) from None

    def provide(self, demand: int, workers: list[Worker]) -> None:
        """Start or end workers for `demand` runs. One that is told to end is marked as retired."""

    def job_state(self, worker: Worker, since: float) -> JobState | None:
        """What the queue says of the job of `worker`. None until it has been asked after the monotonic `since`."""
        return JobState(Phase.UNKNOWN)

    def waiting_for(self) -> str:
        return "a Dask worker that can take a run"
