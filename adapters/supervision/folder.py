"""A run's folder, and the files in it through which the processes that serve the run agree."""

import fcntl
import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from shoalmap.adapters.queues import current_job
from shoalmap.adapters.simulator import CLOCK_STOPPED, CONTROL
from shoalmap.study.files import write_json
from shoalmap.study.heartbeat import beat_lately, names_in
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.outcome import Kind, Outcome, Status

INTERRUPTED = Outcome(Status.LOST, "interrupted", kind=Kind.INTERRUPTED)
"""The outcome of a run that was cancelled."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.control = self.path / CONTROL
        self.job = self.control / "job.json"
        self.started = self.control / "started.json"
        """Names the supervisor, and beats while that lives."""
        self.verdict = self.control / "verdict.json"
        """A failure as the adapter saw it. It stands only if the supervisor lives to confirm it."""
        self.ending = self.control / "ending.json"
        """How the run ended, before the study's log rules were applied. A plain success leaves none."""
        self.clock_stopped = self.path / CLOCK_STOPPED
        self.answer = self.control / "answer.json"
        """What a job that simulates nothing found out."""
        self._outcome = self.control / "outcome.json"
        self._cancel = self.control / "cancel"

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[int]:
        """Hold the run's lock. A process that is given the descriptor shares it, and keeps it after this closes.

        On many clusters it holds only on this machine, so `wait_for_outcome` is the way to wait for a run.
        """
        self.control.mkdir(parents=True, exist_ok=True)
        with (self.control / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield lock.fileno()

    def start(self) -> None:
        """Name this process as the supervisor. Only one process of any machine can."""
        job = current_job()
        fields = {"host": socket.gethostname(), "pid": os.getpid(), "time": time.time(), "folder": self.identity()}
        file = self.started.open("x")
        try:
            with file:
                json.dump(fields | {"job": job and astuple(job)}, file)
        except OSError:
            self.started.unlink()
            raise

    def has_started(self) -> bool:
        return self._has(self.started)

    def supervisor(self) -> dict[str, Any]:
        """What `start` wrote. It is empty for an instant, and after a power cut."""
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return dict(json.loads(self.started.read_text()))
        return {}

    def is_running(self) -> bool:
        """It answers at once, so for a run on another machine it is a guess."""
        if not self.control.exists():
            return False
        try:
            with self.locked(wait=False):
                if not self.has_started() or self._has(self._outcome):
                    return False
                return self.supervisor().get("host") != socket.gethostname() and beat_lately(self.started)
        except BlockingIOError:
            return True

    def identity(self) -> int:
        """Stays the same when the folder is renamed, and differs in a copy."""
        return self.control.stat().st_ino

    def outcome(self) -> Outcome | None:
        return outcome_from(json.loads(self._outcome.read_text())) if self._has(self._outcome) else None

    def set_outcome(self, outcome: Outcome) -> None:
        write_json(self._outcome, asdict(outcome))

    def cancel(self) -> None:
        """Have the supervisor end the run, on whichever machine it is; or never start it."""
        self.control.mkdir(parents=True, exist_ok=True)
        self._cancel.touch()

    def is_cancelled(self) -> bool:
        return self._has(self._cancel)

    def close_with(self, outcome: Outcome) -> None:
        """Record what became of a run whose supervisor could not. Should that be alive after all, it ends the run."""
        with suppress(OSError):  # The disk may be full, and the ledger is told in any case.
            self.cancel()
            self.set_outcome(outcome)

    def _has(self, file: Path) -> bool:
        """For a file that another machine may make."""
        return file.name in names_in(self.control)
