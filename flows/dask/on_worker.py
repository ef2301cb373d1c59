"""The functions that the driver calls on Dask workers, besides `attempt`."""

import os
import socket
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import which

import psutil

from shoalmap.adapters.private_folder import private_folder
from shoalmap.adapters.processes import program_path
from shoalmap.adapters.queues import QueueJob, current_job
from shoalmap.adapters.supervision.attempt import WORKER_LAUNCHER
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.slots import visible_gpus
from shoalmap.flows.versions.fingerprint import Stamp, stamp
from shoalmap.study.files import replacing


@dataclass(frozen=True)
class WorkerReport:
    host: str
    age: float
    job: QueueJob | None
    seconds_left: float | None
    """Until its queue job ends, where the queue says."""
    cores: int
    """Those that it may use on its own node."""
    gpus: list[str]
    unseen: list[str]
    """The driver's files that this machine lacks, or has in another state."""
    programs: dict[str, str | None]
    """Where each is found."""


def describe_worker(stamps: dict[str, Stamp], programs: list[str], needs_gpus: bool) -> WorkerReport:
    from dask.system import CPU_COUNT  # The driver loads this module even when it has no need of Dask.

    WORKER_LAUNCHER.start()
    job = current_job()
    return WorkerReport(
        host=socket.gethostname(),
        age=time.time() - psutil.Process().create_time(),
        job=job,
        seconds_left=job.state().seconds_left if job and job.queue == "slurm" else None,
        cores=CPU_COUNT,
        gpus=visible_gpus() if needs_gpus else [],
        unseen=[path for path, expected in stamps.items() if _in_seconds(stamp(path)) != _in_seconds(expected)],
        programs={name: which(name, path=program_path()) for name in programs},
    )


def _in_seconds(known: Stamp) -> Stamp:
    """Some network file systems keep whole seconds only."""
    return known and (known[0], known[1] // 10**9)


def stage(name: str, sent: dict[str, tuple[bytes, int]], seen: list[str]) -> str:
    """Mirror the study's files under a private folder, which outlasts this worker, and return that folder."""
    root = private_folder(tempfile.gettempdir()) / name
    for path in [*sent, *seen]:
        copy = mirrored(root, path)
        # Workers on one machine share the mirror, so each file appears whole, and is not touched again.
        if os.path.lexists(copy):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy) as partial:
            if path in sent:
                partial.write_bytes(sent[path][0])
                partial.chmod(sent[path][1])
            else:
                partial.symlink_to(path)
    return str(root)


def mirrored(root: str | Path, path: str | Path) -> Path:
    return Path(root, *Path(path).parts[1:])


def cancel(folders: list[str]) -> None:
    for folder in folders:
        RunFolder(folder).cancel()
