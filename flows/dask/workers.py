"""The driver's view of one Dask worker: what can it see, and can it take a run?"""

import math
import time
from dataclasses import dataclass, field, replace

from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.dask.on_worker import WorkerReport, mirrored
from shoalmap.flows.dask.probe import Sharing

# Dask's workers report at least every 5 s.
_SILENT_SECONDS = 20.0


@dataclass
class Worker:
    address: str
    name: str
    slots: int
    report: WorkerReport
    sharing: Sharing
    life: float
    """The most time that a run could have on a worker like this."""
    deadline: float
    """When its job ends, on the driver's monotonic clock."""
    mirror: str | None = None
    """Where it keeps what it cannot see of the driver's folders."""
    joined: float = field(default_factory=time.monotonic)
    runs: set[int] = field(default_factory=set)
    is_spent: bool = False
    """Too near its walltime for another run."""
    retired: bool = False
    """It has gone, or has been told to."""
    _last_report: tuple[float, float] = (0.0, math.inf)

    @property
    def host(self) -> str:
        return self.report.host

    @property
    def shares_results(self) -> bool:
        return self.sharing is not Sharing.NONE

    @property
    def is_free(self) -> bool:
        """A silent worker is most likely suspended. It keeps its runs, and gets no more."""
        silent = self._last_report[1] > _SILENT_SECONDS
        return len(self.runs) < self.slots and not (self.is_spent or self.retired or silent)

    def note_report(self, last_seen: float, interval: float) -> None:
        """`last_seen` is on the scheduler's clock, so only a change in it means anything."""
        known, silence = self._last_report
        self._last_report = last_seen, (silence + interval if last_seen == known else 0.0)

    def has_time_for(self, seconds: float) -> bool:
        """If no worker could be sure to finish the run, one that has just joined takes it: none would do better."""
        now, need = time.monotonic(), seconds + min(30, 0.1 * self.life)
        return self.deadline - now > need or (need > self.life and now - self.joined < min(60, 0.1 * self.life))

    def own(self, job: Job) -> Job:
        """`job` with the paths that this worker knows."""
        if self.mirror and not self.shares_results:
            job = replace(job, folder=str(mirrored(self.mirror, job.folder)))
        if self.mirror and self.report.unseen:
            job = replace(job, study_dir=str(mirrored(self.mirror, job.study_dir)))
        return job
