"""Check each worker as it joins, and send it the study's files if it cannot see them."""

import math
import socket
import time
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoalmap.adapters.supervision.slots import too_few_gpus
from shoalmap.flows.dask import on_worker, probe
from shoalmap.flows.dask.probe import Sharing
from shoalmap.flows.dask.workers import Worker
from shoalmap.flows.versions.fingerprint import Setup, stamp
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.loading import StudyFile

if TYPE_CHECKING:
    from distributed import Client

    from shoalmap.flows.dask.pool import Pool

_MOST_BYTES_SENT = 512 << 20
_CALL_SECONDS = 60


class WorkerAdmission:
    def __init__(self, file: StudyFile, setup: Setup, name: str, pool: "Pool") -> None:
        self._file, self._setup, self._name, self._pool = file, setup, name, pool
        self._sources = [str(path) for path in setup.sources]
        self._stamps = {path: stamp(path) for path in self._sources}

    def admit(self, client: "Client", address: str, facts: dict[str, Any]) -> Worker | None:
        """None if it has gone or does not answer. Raises `StudyError` if it is unfit."""
        who = f"the worker {facts['name']} at {address}"

        def call(function: Any, *arguments: Any) -> Any:
            answers = client.run(
                function, *arguments, workers=[address], on_error="return", callback_timeout=_CALL_SECONDS
            )
            answer = answers.get(address, ConnectionError())
            # Dask reports a broken connection as an OSError with no number.
            if isinstance(answer, ConnectionError) or (isinstance(answer, OSError) and not answer.errno):
                raise ConnectionError
            return answer

        try:
            ours, theirs = version("shoalmap"), call(version, "shoalmap")
            if theirs != ours:
                has = f"shoalmap {theirs}" if isinstance(theirs, str) else "no shoalmap"
                raise self._file.fault(f"{who} has {has}, and this machine has {ours}. Install {ours} there.")
            programs = [name for name in self._setup.programs if name not in self._sources]
            report = call(on_worker.describe_worker, self._stamps, programs, self._setup.keys.gpus > 0)
            if isinstance(report, Exception):
                raise self._file.fault(f"{who} cannot load shoalmap: {report!r}.")
            slots = self._slots(who, report, facts["nthreads"])
            sharing = self._sharing(report.host, call)
            worker = Worker(address, str(facts["name"]), slots, report, sharing, *self._time_of(report))
            if report.unseen or not worker.shares_results:
                seen = [path for path in self._sources if report.unseen and path not in report.unseen]
                worker.mirror = call(on_worker.stage, self._name, self._pack(report.unseen), seen)
                if not isinstance(worker.mirror, str):
                    raise self._file.fault(f"{who} could not store the study's files: {worker.mirror}.")
        except OSError:
            return None
        return worker

    def _slots(self, who: str, report: on_worker.WorkerReport, threads: int) -> int:
        for name, path in report.programs.items():
            if path is None:
                raise self._file.fault(
                    f"the program '{name}' was not found on {report.host}, by {who}. "
                    "Install it, put it on PATH, or give its full path."
                )
        cores, gpus = self._setup.keys.cores, self._setup.keys.gpus
        if threads < cores:
            raise self._file.fault(f"simulator.cores: a run needs {cores}, and {who} has {threads}. Give it more.")
        if len(report.gpus) < gpus:
            raise self._file.fault(too_few_gpus(gpus, len(report.gpus), who))
        return min(threads // cores, len(report.gpus) // gpus if gpus else threads)

    def _sharing(self, host: str, call: Any) -> Sharing:
        name = uuid.uuid4().hex
        try:
            with probe.offered(self._file.results) as folder:
                sharing = call(probe.examine, folder, socket.gethostname(), name)
                if isinstance(sharing, Exception):
                    raise StudyError(sharing)
                if sharing is not Sharing.NONE and host != socket.gethostname():
                    probe.confirm(folder / name, call)
                return Sharing(sharing)
        except ConnectionError, TimeoutError:
            raise
        except (StudyError, OSError) as error:
            raise self._file.fault(
                f"runs on {host} could be lost or repeated in {self._file.results}: {error}. "
                "Choose a folder on another file system with --dir."
            ) from None

    def _time_of(self, report: on_worker.WorkerReport) -> tuple[float, float]:
        """Its life and its deadline."""
        walltime = self._pool.walltime or math.inf
        left = min(walltime - report.age, math.inf if report.seconds_left is None else report.seconds_left)
        return (left if self._pool.starts_workers else left + report.age), time.monotonic() + left

    def _pack(self, paths: list[str]) -> dict[str, tuple[bytes, int]]:
        size = sum(Path(path).stat().st_size for path in paths)
        if size > _MOST_BYTES_SENT:
            raise self._file.fault(
                f"workers cannot see {size >> 20} MB of the simulator's files, and at most {_MOST_BYTES_SENT >> 20} MB "
                "are sent through Dask. Keep the large ones on a file system that the workers share."
            )
        return {path: (Path(path).read_bytes(), Path(path).stat().st_mode) for path in paths}
