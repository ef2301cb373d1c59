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


class Kind(StrEnum):
    """What kind of cause a failure had. Code decides by this, and the cause's text is only for people."""

    OTHER = ""
    DECLARED = "declared"
    """The user said whose fault it is, with `Crash`, `Lost`, `crash_if` or `retry_if`. Nothing overrules that."""
    EXIT = "exit"
    """A bad exit code, a fault signal such as SIGSEGV, or an exception."""
    TIMEOUT = "timeout"
    KILLED = "killed"
    """SIGKILL, which either a person or the kernel's memory guard sends."""
    TERMINATED = "terminated"
    """A wrapper reported SIGTERM, which either came from outside or is how it ends its own processes."""
    OUT_OF_MEMORY = "out_of_memory"
    MISSING_FILE = "missing_file"
    """A file that a rule reads was not written."""
    MISSING_OUTPUT = "missing_output"
    BAD_OUTPUT = "bad_output"
    """NaN, infinity, an overflowed field, a cut-off file or an implausible value."""
    INTERRUPTED = "interrupted"
    """It was stopped with its study."""
    MACHINE = "machine"
    """We saw the machine fail: a signal from outside, a dead worker, a full disk, or a job that its queue ended."""
    DOUBTED = "doubted"
    """It looked like a crash, but the machine may be at fault, so it is run again to find out."""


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
    kind: Kind = Kind.OTHER
    hints: Mapping[str, str] = field(default_factory=dict)
    """Lines of the log whose words suggest the machine, each with what it suggests, such as "no licence".

    They prove nothing, and successes have them too: a line that a success printed is harmless.
    """
    missing: Mapping[str, str] = field(default_factory=dict)
    """Outputs that the simulator names and this run did not give, each with why. Only a needed one makes a crash."""

    @property
    def is_result(self) -> bool:
        """Whether it says something about the point, and so spends budget."""
        return self.status in (Status.OK, Status.CRASHED)

    @property
    def seconds(self) -> float | None:
        return None if self.started is None or self.ended is None else self.ended - self.started
