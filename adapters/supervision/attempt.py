"""Carry out a job exactly once, however many processes ask for it and whichever of them are killed."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import asdict, replace
from typing import Any

from shoalmap.adapters.environment import for_runs
from shoalmap.adapters.supervision.folder import INTERRUPTED, RunFolder
from shoalmap.adapters.supervision.job import Action, Job
from shoalmap.adapters.supervision.job_watch import job_variables
from shoalmap.adapters.supervision.waiting import wait_for_outcome
from shoalmap.study.errors import StudyError
from shoalmap.study.files import write_json
from shoalmap.study.ledger.outcome import Kind, Outcome, Status


class Launcher:
    """The process that forks supervisors. It ends when this one does; they carry on."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self._requests, theirs = socket.socketpair()
            with theirs:
                # -P keeps the current folder off the path. No output is inherited, or a pipe would outlive the driver.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-m", "shoalmap.adapters.supervision.supervisor"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=for_runs(os.environ) | job_variables(),
                    start_new_session=True,
                )

    def supervise(self, folder: RunFolder, lock: int) -> None:
        with self._turn:
            self.start()
            socket.send_fds(self._requests, [os.fsencode(folder.path)], [lock])
            self._requests.recv(1)

    def close(self) -> None:
        if self._process:
            self._requests.close()
            self._process.kill()
            self._process.wait()


WORKER_LAUNCHER = Launcher()


def attempt(job: Job, launcher: Launcher = WORKER_LAUNCHER) -> Outcome:
    """Start the job unless it has been started, wait for it to end, and say what happened."""
    folder = RunFolder(job.folder)
    try:
        with folder.locked() as lock:
            if not (folder.has_started() or folder.is_cancelled()):
                write_json(folder.job, asdict(job), durable=False)
                launcher.supervise(folder, lock)
        return wait_for_outcome(folder) or _never_started(folder)
    except OSError as error:
        return Outcome(
            Status.LOST, f"its folder could not be used: {error.strerror}", host=socket.gethostname(), kind=Kind.MACHINE
        )


def attempt_here(job: Job) -> Outcome:
    """Carry out the job on this machine, with no cluster. It ends if this is interrupted."""
    launcher = Launcher()
    try:
        return attempt(job, launcher)
    except KeyboardInterrupt:
        RunFolder(job.folder).cancel()
        attempt(job, launcher)
        raise
    finally:
        launcher.close()


def ask_adapter(job: Job, action: Action, subjects: tuple[dict[str, Any], ...] = ()) -> Any:
    """Put a question to the adapter, in a process of its own, with no simulation."""
    with tempfile.TemporaryDirectory(prefix="shoalmap-") as scratch:
        outcome = attempt_here(replace(job, folder=scratch, action=action, subjects=subjects))
        if outcome.status is not Status.OK:
            raise StudyError(f"{outcome.cause}\n{outcome.log_tail}".strip())
        return json.loads(RunFolder(scratch).answer.read_text())


def _never_started(folder: RunFolder) -> Outcome:
    if folder.is_cancelled():
        return replace(INTERRUPTED, host=socket.gethostname())
    return Outcome(Status.LOST, "its supervisor could not start", host=socket.gethostname(), kind=Kind.MACHINE)
