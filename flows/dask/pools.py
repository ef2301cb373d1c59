"""Where workers come from: this machine, or a scheduler that someone else runs."""

import json
import logging
import math
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from shoalmap.flows.dask.workers import Worker
from shoalmap.study.spec.loading import StudyFile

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
_LOCAL_PROCESSES = 2
_FAILED_STARTS = 6


class Pool:
    """A running scheduler. Its workers are its owner's business."""

    def __init__(self, file: StudyFile, cores: int) -> None:
        self._file, self._keys, self._cores = file, file.study.cluster, cores
        self.limit = self._keys.workers
        """The most runs at once."""
        self.walltime = self._keys.walltime

    @contextmanager
    def opened(self) -> Iterator[None]:
        logger = logging.getLogger("distributed")
        level = logger.level
        logger.setLevel(logging.CRITICAL + 1)  # Every event that it would report, the dispatcher handles.
        try:
            with dask.config.set(QUIET_DASK), self._started():
                yield
        finally:
            logger.setLevel(level)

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

    def provide(self, demand: int, workers: list[Worker], idle: set[str], spent: set[str]) -> None:
        """Start or end workers for `demand` runs. The `spent` are idle and too near their walltime."""

    @property
    def _runs_in_a_round(self) -> int:
        return self._file.study.batch_size * self._file.study.replicates


class LocalPool(Pool):
    """Workers on this machine, in sessions of their own so that Ctrl-C does not reach them.

    They only wait for simulations, so a few processes with a thread for each core serve any number of slots.
    Dask's own local workers are not used, because they run the calling script a second time.
    """

    def __init__(self, file: StudyFile, cores: int) -> None:
        super().__init__(file, cores)
        self.limit = self.limit or max(CPU_COUNT // cores, 1)
        self.walltime = None
        self._processes: list[subprocess.Popen[bytes]] = []
        self._failed_starts = 0

    @contextmanager
    def _started(self) -> Iterator[None]:
        try:
            self._processes = [self._spawn() for _ in range(min(self.limit or 1, _LOCAL_PROCESSES))]
            self._cluster = LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                protocol="tls://",
                security=True,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=False,
            )
            for process in self._processes:
                self._brief(process)
            with self._cluster:
                yield
                self._end_workers()
        finally:
            self._end_workers()

    def connect(self, seconds: float = 10) -> Client:
        return Client(self._cluster, timeout=seconds, set_as_default=False)

    def provide(self, demand: int, workers: list[Worker], idle: set[str], spent: set[str]) -> None:
        for at, process in enumerate(self._processes):
            if process.poll() is not None:
                self._failed_starts += process.returncode > 0
                if self._failed_starts >= _FAILED_STARTS:
                    log = (self._file.results / "workers.log").read_text(errors="replace")[-2000:]
                    raise self._file.fault(f"cluster: Dask workers keep failing on this machine:\n{log}")
                self._processes[at] = self._spawn()
                self._brief(self._processes[at])

    def _spawn(self) -> subprocess.Popen[bytes]:
        with (self._file.results / "workers.log").open("ab") as log:
            command = [sys.executable, "-P", "-m", "shoalmap.flows.dask.local_worker"]
            return subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0, start_new_session=True
            )

    def _brief(self, process: subprocess.Popen[bytes]) -> None:
        """The key goes through a pipe, where no other user can read it."""
        security = self._cluster.security
        orders = {
            "address": self._cluster.scheduler_address,
            "threads": math.ceil((self.limit or 1) / len(self._processes)) * self._cores,
            "tls": {name: getattr(security, name) for name in ("tls_ca_file", "tls_worker_cert", "tls_worker_key")},
            "config": QUIET_DASK,
        }
        assert process.stdin is not None
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(orders).encode() + b"\n")

    def _end_workers(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()
        self._processes = []


def pool_for(file: StudyFile, cores: int) -> Pool:
    if file.study.cluster.cluster_class:
        from shoalmap.flows.dask.queue_pool import QueuePool

        return QueuePool(file, cores)
    return (Pool if file.study.cluster.address else LocalPool)(file, cores)
