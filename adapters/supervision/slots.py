"""Give each run on a machine a number and GPUs that no other run of its study has.

A slot is a lock on the machine itself, so it holds between workers, and for a run whose driver has been killed.
"""

import errno
import fcntl
import os
import re
import shlex
import subprocess
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from shoalmap.adapters.private_folder import private_folder
from shoalmap.adapters.queues import current_job
from shoalmap.study.errors import StudyError

SLOT = "SHOALMAP_SLOT"
# Only the first that is set is narrowed, because AMD's libraries apply one of them to what another has left.
_GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")
_MOST_SLOTS = 1 << 20


def visible_gpus() -> list[str]:
    """The devices that this process may use: those that a queue or the user has named, or else all of NVIDIA's."""
    if variable := _gpu_variable():
        return [device for device in re.findall(r"[^,\s]+", os.environ[variable]) if device not in ("-1", "NoDevFiles")]
    with suppress(OSError, subprocess.SubprocessError):
        return re.findall(r"(?m)^GPU (\d+):", subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=30))
    return []


def too_few_gpus(needed: int, found: int, where: str) -> str:
    return (
        f"simulator.gpus: a run needs {needed}, and {where} has {found}. "
        "Ask the queue for more, or list the devices in CUDA_VISIBLE_DEVICES."
    )


def _gpu_variable() -> str | None:
    return next((name for name in _GPU_VARIABLES if name in os.environ), None)


class Slots:
    def __init__(self, study_dir: str, gpus: int) -> None:
        self._gpus, self._devices = gpus, visible_gpus() if gpus else []
        if len(self._devices) < gpus:
            raise StudyError(too_few_gpus(gpus, len(self._devices), "this machine"))
        # A queue that hides other jobs' devices numbers each job's from 0.
        group = study_dir, self._devices, gpus and _gpu_variable() and current_job()
        self._first_byte = zlib.crc32(repr(group).encode()) * _MOST_SLOTS
        # TMPDIR may differ between the jobs on a node.
        shared = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
        self._file = os.open(private_folder(shared) / "slots", os.O_RDWR | os.O_CREAT)

    def take(self, scratch: Path) -> dict[str, str] | None:
        """Hold the lowest free slot until this process ends, and return its variables. None if all are taken."""
        for slot in range(len(self._devices) // self._gpus if self._gpus else _MOST_SLOTS):
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._first_byte + slot)
            except OSError as error:
                if error.errno not in (errno.EAGAIN, errno.EACCES):
                    raise
            else:
                return {SLOT: str(slot)} | (self._gpu_variables(slot, scratch) if self._gpus else {})
        return None

    def _gpu_variables(self, slot: int, scratch: Path) -> dict[str, str]:
        name = _gpu_variable() or _GPU_VARIABLES[0]
        variables = {name: ",".join(self._devices[slot * self._gpus : (slot + 1) * self._gpus])}
        if "SLURM_JOB_ID" in os.environ and len(self._devices) > self._gpus:
            # srun gives its tasks all the job's devices again. Only a task prolog comes after that.
            prolog = scratch / "task_prolog"
            prolog.write_text(f"#!/bin/sh\necho {shlex.quote(f'export {name}={variables[name]}')}\n")
            prolog.chmod(0o755)
            variables["SLURM_TASK_PROLOG"] = str(prolog)
        return variables
