"""Submit and cancel queue jobs in the background, so that a slow queue holds up no run."""

import asyncio
import os
import re
import signal
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from shoalmap.adapters.queues import current_job

_COMMAND_SECONDS = 300
_CLOSING_SECONDS = 3
# A job inherits the driver's environment. These describe the driver's own job, and srun would take them as its options.
_OF_A_JOB = re.compile(r"SLURM_(?!CONF|CLUSTERS$|JWT$|MPI_TYPE$|ACCOUNT$)|SRUN_CPUS_PER_TASK$|PMIX?_(?!MCA_)")


class JobCommands:
    """The scripts and commands are dask-jobqueue's. Its own scaling gives up at the first refusal."""

    def __init__(self, cluster: Any) -> None:
        self._cluster = cluster
        self._class = type("Job", (cluster.job_cls,), {"_call": staticmethod(_call)})
        self._pending: set[Future[Any]] = set()

    def new_job(self, name: str) -> Any:
        scheduler = self._cluster.scheduler
        return self._class(
            scheduler.contact_address or scheduler.address, **self._cluster.new_spec["options"], name=name
        )

    def submit(self, jobs: list[Any]) -> Future[None]:
        """One after another, until one is refused. Each that is accepted gets its `job_id`."""

        async def in_turn() -> None:
            for job in jobs:
                await job.start()

        return self.in_background(in_turn())

    def cancel(self, job: Any) -> None:
        self.in_background(job.close())

    def in_background(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        future = asyncio.run_coroutine_threadsafe(work, self._cluster.loop.asyncio_loop)
        self._pending = {other for other in self._pending if not other.done()} | {future}
        return future

    def finish(self) -> None:
        """Wait for the commands for as long as some of them end."""
        while self._pending:
            ended, self._pending = wait(self._pending, _CLOSING_SECONDS)
            for future in () if ended else self._pending:
                future.cancel()


def _is_of_our_job(name: str) -> bool:
    return bool(_OF_A_JOB.match(name) or (name.endswith("_VISIBLE_DEVICES") and current_job()))


async def _call(command: list[str], *, shell: bool = False) -> str:
    """Stands in for dask-jobqueue's own, which has no time limit and passes on the whole environment."""
    process = await asyncio.create_subprocess_exec(
        *(["sh", "-c", command[0].removesuffix(" 2> /dev/null")] if shell else command),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if not _is_of_our_job(name)},
        start_new_session=True,
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(), _COMMAND_SECONDS)
    except TimeoutError:
        raise RuntimeError(f"{command[0]} timed out") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise RuntimeError(" ".join((err + out).decode(errors="replace").split()) or f"{command[0]} failed")
    return out.decode(errors="replace")
