"""The driver's view of one Dask worker: is it fit to run the study, what can it see, and how long has it left?"""

import math
import time
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.dask import on_worker
from shoalmap.flows.versions.fingerprint import Setup, stamp
from shoalmap.study.spec.loading import StudyFile

_MOST_BYTES_SENT = 512 << 20
_CALL_SECONDS = 60


@dataclass
class Worker:
    address: str
    name: str
    host: str
    slots: int
    born: float
    deadline: float
    """When its job ends, on the driver's monotonic clock."""
    shares_results: bool
    mirror: str | None
    """Where it keeps what it cannot see of the driver's folders."""
    has_own_sources: bool
    runs: set[int] = field(default_factory=set)

    def has_time_for(self, seconds: float) -> bool:
        """A new worker always has: if a run is too long for it, no other would do better."""
        life = self.deadline - self.born
        return math.isinf(life) or self.deadline - time.monotonic() > min(seconds + min(30, 0.1 * life), 0.75 * life)

    def own(self, job: Job) -> Job:
        """`job` with the paths that this worker knows."""
        if self.mirror and not self.shares_results:
            job = replace(job, folder=str(on_worker.mirrored(self.mirror, job.folder)))
        if self.mirror and self.has_own_sources:
            job = replace(job, study_dir=str(on_worker.mirrored(self.mirror, job.study_dir)))
        return job


class WorkerAdmission:
    """Checks each worker as it joins, and sends it the study's files if it cannot see them."""

    def __init__(self, file: StudyFile, setup: Setup, name: str, walltime: float | None) -> None:
        self._file, self._setup, self._name, self._walltime = file, setup, name, walltime
        self._marker = str(file.results / "holder")
        self._sources = [str(path) for path in setup.sources]
        self._stamps = {path: stamp(path) for path in (self._marker, *self._sources)}

    def admit(self, client: Any, joined: dict[str, dict[str, Any]]) -> list[Worker]:
        """Workers for those in `joined` that answer. Raises `StudyError` for one that is unfit."""

        def call(addresses: list[str], function: Any, *arguments: Any) -> dict[str, Any]:
            answers = client.run(
                function, *arguments, workers=addresses, on_error="return", callback_timeout=_CALL_SECONDS
            )
            # A broken connection means that the worker has just gone.
            return {
                address: answer
                for address, answer in answers.items()
                if isinstance(answer, PermissionError) or not isinstance(answer, OSError)
            }

        def who(address: str) -> str:
            return f"the worker {joined[address]['name']} at {address}"

        ours = version("shoalmap")
        for address, theirs in call(list(joined), version, "shoalmap").items():
            if theirs != ours:
                has = f"shoalmap {theirs}" if isinstance(theirs, str) else "no shoalmap"
                raise self._file.fault(f"{who(address)} has {has}, and this machine has {ours}. Install {ours} there.")
        programs = [name for name in self._setup.programs if name not in self._sources]
        workers = []
        for address, report in call(list(joined), on_worker.describe_worker, self._stamps, programs).items():
            if isinstance(report, Exception):
                raise self._file.fault(f"{who(address)} cannot load shoalmap: {report!r}.")
            if report.missing_programs:
                raise self._file.fault(
                    f"the program '{report.missing_programs[0]}' was not found on {report.host}, "
                    f"by {who(address)}. Install it, put it on PATH, or give its full path."
                )
            threads, cores = joined[address]["nthreads"], self._setup.keys.cores
            if threads < cores:
                raise self._file.fault(
                    f"simulator.cores: a run needs {cores}, and {who(address)} has {threads}. Give each worker more."
                )
            unseen = [path for path in report.unseen if path != self._marker]
            mirror = None
            if report.unseen:
                seen = [path for path in self._sources if unseen and path not in unseen]
                mirror = call([address], on_worker.stage, self._name, self._pack(unseen), seen).get(address)
                if not isinstance(mirror, str):
                    raise self._file.fault(
                        f"{who(address)} could not store the study's files: {mirror or 'no answer'}."
                    )
            now = time.monotonic()
            born = now - report.age
            deadline = min(born + (self._walltime or math.inf), now + (report.seconds_left or math.inf))
            name, shares = str(joined[address]["name"]), self._marker not in report.unseen
            workers.append(
                Worker(address, name, report.host, threads // cores, born, deadline, shares, mirror, bool(unseen))
            )
        return workers

    def _pack(self, paths: list[str]) -> dict[str, tuple[bytes, int]]:
        size = sum(Path(path).stat().st_size for path in paths)
        if size > _MOST_BYTES_SENT:
            raise self._file.fault(
                f"workers cannot see {size >> 20} MB of the simulator's files, and at most {_MOST_BYTES_SENT >> 20} MB "
                "are sent through Dask. Keep the large ones on a file system that the workers share."
            )
        return {path: (Path(path).read_bytes(), Path(path).stat().st_mode) for path in paths}
