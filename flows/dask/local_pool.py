"""Workers on this machine."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from shoalmap.adapters.supervision.job_watch import job_variables
from shoalmap.adapters.supervision.slots import too_few_gpus, visible_gpus
from shoalmap.flows.dask.pool import QUIET_DASK, Pool
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

# Each run holds a file open, and macOS allows a process 256.
_MOST_SLOTS_EACH = 200
_FAILED_STARTS = 6


class LocalPool(Pool):
    """Workers on this machine, in sessions of their own so that Ctrl-C does not reach them.

    They only wait for simulations, so one process with a thread for each core serves many slots.
    Dask's own local workers are not used, because they run the calling script a second time.
    """

    def __init__(self, file: StudyFile, simulator: SimulatorKeys, say: Callable[[str], None]) -> None:
        super().__init__(file, simulator, say)
        self.limit = self.limit or max(CPU_COUNT // simulator.cores, 1)
        if simulator.gpus:
            found = len(visible_gpus())
            if found < simulator.gpus:
                raise file.fault(too_few_gpus(simulator.gpus, found, "this machine"))
            self.limit = min(self.limit, found // simulator.gpus)
        self.walltime = None
        self._processes: list[subprocess.Popen[bytes]] = []
        self._failed_starts = 0

    @contextmanager
    def _started(self) -> Iterator[None]:
        try:
            count = math.ceil((self.limit or 1) / _MOST_SLOTS_EACH)
            self._processes = [self._spawn() for _ in range(count)]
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
                self._send_settings(process)
            with self._cluster:
                yield
                self._end_workers()
        finally:
            self._end_workers()

    def connect(self, seconds: float = 10) -> Client:
        return Client(self._cluster, timeout=seconds, set_as_default=False)

    def provide(self, demand: int, workers: list[Worker]) -> None:
        for at, process in enumerate(self._processes):
            if process.poll() is not None:
                self._failed_starts += process.returncode > 0
                if self._failed_starts >= _FAILED_STARTS:
                    log = (self._file.results / "workers.log").read_text(errors="replace")[-2000:]
                    raise self._file.fault(f"cluster: Dask workers keep failing on this machine:\n{log}")
                self._processes[at] = self._spawn()
                self._send_settings(self._processes[at])

    def _spawn(self) -> subprocess.Popen[bytes]:
        with (self._file.results / "workers.log").open("ab") as log:
            command = [sys.executable, "-P", "-m", "shoalmap.flows.dask.local_worker"]
            env = os.environ | job_variables()
            return subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0, env=env, start_new_session=True
            )

    def _send_settings(self, process: subprocess.Popen[bytes]) -> None:
        """The key goes through a pipe, where no other user can read it."""
        security = self._cluster.security
        settings = {
            "address": self._cluster.scheduler_address,
            "threads": math.ceil((self.limit or 1) / len(self._processes)) * self._simulator.cores,
            "tls": {name: getattr(security, name) for name in ("tls_ca_file", "tls_worker_cert", "tls_worker_key")},
            "config": QUIET_DASK,
        }
        assert process.stdin is not None
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(settings).encode() + b"\n")

    def _end_workers(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()
        self._processes = []
