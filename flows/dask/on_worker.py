"""The functions that the driver calls on Dask workers, besides `attempt`."""

import os
import socket
import stat
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import which

import psutil

from shoalmap.adapters.processes import program_path
from shoalmap.adapters.supervision.attempt import WORKER_LAUNCHER
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.versions.fingerprint import Stamp, stamp
from shoalmap.study.files import replacing

JOB_STARTED = "SHOALMAP_JOB_STARTED"
"""When a queue job began, for a worker that was restarted inside it."""


@dataclass(frozen=True)
class WorkerReport:
    host: str
    age: float
    seconds_left: float | None
    """Until its queue job ends, where the queue says."""
    unseen: list[str]
    """The driver's files that this machine lacks, or has in another state."""
    missing_programs: list[str]


def describe_worker(stamps: dict[str, Stamp], programs: list[str]) -> WorkerReport:
    WORKER_LAUNCHER.start()
    end = os.environ.get("SLURM_JOB_END_TIME")
    return WorkerReport(
        host=socket.gethostname(),
        age=time.time() - float(os.environ.get(JOB_STARTED) or psutil.Process().create_time()),
        seconds_left=float(end) - time.time() if end else None,
        unseen=[path for path, expected in stamps.items() if _in_seconds(stamp(path)) != _in_seconds(expected)],
        missing_programs=[name for name in programs if not which(name, path=program_path())],
    )


def _in_seconds(known: Stamp) -> Stamp:
    """Some network file systems keep whole seconds only."""
    return known and (known[0], known[1] // 10**9)


def stage(name: str, sent: dict[str, tuple[bytes, int]], seen: list[str]) -> str:
    """Mirror the study's files under a private folder, which outlasts this worker, and return that folder."""
    private = Path(tempfile.gettempdir()) / f"shoalmap-{os.getuid()}"
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise PermissionError(f"{private} is open to other users. Remove it, or set TMPDIR for the worker")
    root = private / name
    for path in [*sent, *seen]:
        copy = mirrored(root, path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Workers on one machine share the mirror, so each file appears whole.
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
