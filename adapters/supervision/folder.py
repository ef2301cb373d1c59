"""A run's folder, and the files in it through which the processes that serve the run agree."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shoalmap.adapters.simulator import CLOCK_STOPPED, CONTROL
from shoalmap.study.files import replacing
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.outcome import Outcome


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    """A reader finds all of `value` or no file. If `durable`, so it is after a power cut."""
    with replacing(path) as partial, partial.open("w") as file:
        json.dump(value, file)
        if durable:
            file.flush()
            os.fsync(file.fileno())


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.control = self.path / CONTROL
        self.job = self.control / "job.json"
        self.started = self.control / "started.json"
        """Names the supervisor. With no outcome and the lock free, it shows that the supervisor was killed."""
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
        """Hold the run's lock. A process that is given the descriptor shares it, and keeps it after this closes."""
        self.control.mkdir(parents=True, exist_ok=True)
        with (self.control / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield lock.fileno()

    def is_running(self) -> bool:
        if not self.control.exists():
            return False
        try:
            with self.locked(wait=False):
                return False
        except BlockingIOError:
            return True

    def identity(self) -> int:
        """Stays the same when the folder is renamed, and differs in a copy."""
        return self.control.stat().st_ino

    def outcome(self) -> Outcome | None:
        return outcome_from(json.loads(self._outcome.read_text())) if self._outcome.exists() else None

    def set_outcome(self, outcome: Outcome) -> None:
        write_json(self._outcome, asdict(outcome))

    def cancel(self) -> None:
        """Have the supervisor end the run, on whichever machine it is; or never start it."""
        self.control.mkdir(parents=True, exist_ok=True)
        self._cancel.touch()

    def is_cancelled(self) -> bool:
        return self._cancel.exists()
