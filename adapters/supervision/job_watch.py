"""Make a run end and pause with the queue job that it belongs to.

A run has a session of its own, so that it outlives its worker. But PBS finds a job's processes by their session, and
Grid Engine by their process group, so neither would signal it.
"""

import os
from contextlib import suppress

import psutil

from shoalmap.adapters.processes import descendants
from shoalmap.adapters.queues import current_job

JOB_PROCESS = "SHOALMAP_JOB_PROCESS"
"""The id of a process that lives as long as the job does, and that the queue signals."""


def job_variables() -> dict[str, str]:
    """What a process must pass on to one that it starts in a new session."""
    job = current_job()
    if JOB_PROCESS not in os.environ and job and job.queue in ("pbs", "sge"):
        return {JOB_PROCESS: str(os.getsid(0))}
    return {}


class JobWatch:
    def __init__(self) -> None:
        self._process: psutil.Process | None = None
        self._paused: list[psutil.Process] = []
        with suppress(KeyError, psutil.Error):
            self._process = psutil.Process(int(os.environ[JOB_PROCESS]))

    @property
    def is_paused(self) -> bool:
        return bool(self._paused)

    def follow(self) -> bool:
        """Pause or resume the processes below this one as the job is. False once the job has ended."""
        status = self._status()
        if (status == psutil.STATUS_STOPPED) != self.is_paused:
            changing = self._paused or descendants()
            for process in changing:
                with suppress(psutil.Error):
                    process.resume() if self._paused else process.suspend()
            self._paused = [] if self._paused else changing
        return status not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)

    def _status(self) -> str:
        if self._process is None:
            return psutil.STATUS_RUNNING
        with suppress(psutil.Error):
            if self._process.is_running():
                return self._process.status()
        return psutil.STATUS_DEAD
