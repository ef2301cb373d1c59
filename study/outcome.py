"""What happened to one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    CRASHED = "crashed"
    """The point's fault: it trains the classifier."""
    LOST = "lost"
    """The machine's fault: it is retried, and trains nothing."""
    ERROR = "error"
    """The study's fault: it stops the study, and trains nothing."""
    PENDING = "pending"
    """No outcome yet."""


TIMEOUT = "timeout"
"""How the cause of a run that ran out of time begins."""
KILLED = "killed by SIGKILL"
"""The cause of a run that either a person or the kernel's memory guard ended."""
INTERRUPTED = "interrupted"
"""The cause of a run that was stopped with its study."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    cause: str = ""
    outputs: Mapping[str, float] = field(default_factory=dict)
    log_tail: str = ""
    host: str = ""
    started: float | None = None
    """Seconds since the epoch, on the clock of `host`."""
    ended: float | None = None

    @property
    def is_result(self) -> bool:
        """Whether it says something about the point, and so spends budget."""
        return self.status in (Status.OK, Status.CRASHED)

    @property
    def seconds(self) -> float | None:
        return None if self.started is None or self.ended is None else self.ended - self.started
