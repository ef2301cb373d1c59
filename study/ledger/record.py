"""The rows of the ledger."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.space.inputs import Point


@dataclass(frozen=True)
class Record:
    """One run: a point, a seed, and what became of its latest attempt."""

    point: Point
    seed: int | None = None
    outcome: Outcome = field(default_factory=lambda: Outcome(Status.PENDING))
    id: int = 0
    """Counts from 1. The ledger gives it."""
    round: int | None = None
    """None for an imported run."""
    attempt: int = 0
    """Counts from 1, once the run has been sent to a worker."""
    simulator: int | None = None
    """The version of the simulator that its latest attempt used. None for an imported run."""
    set_aside: bool = False

    @property
    def is_control(self) -> bool:
        """While it waits or runs, control run N is a record with the id -N."""
        return self.id < 0

    @property
    def title(self) -> str:
        return f"control run {-self.id}" if self.is_control else f"run {self.id}"

    def folder(self, results: Path) -> Path | None:
        """Where its latest attempt ran. Each attempt has a folder of its own."""
        if not self.attempt:
            return None
        if self.is_control:
            return results / "controls" / f"{-self.id:05}"
        return results / "runs" / (f"{self.id:05}" if self.attempt == 1 else f"{self.id:05}-{self.attempt}")


@dataclass(frozen=True)
class Loss:
    """An attempt that the machine lost."""

    run: int
    attempt: int
    cause: str
    host: str
    time: float
    kind: Kind = Kind.MACHINE
    log_tail: str = ""
    """With the hints and the cause, so that later failures can be compared with it."""

    def was_a_crash(self, crash: Record | None) -> bool:
        """Whether it was doubted, and the run has since crashed in the same way: then the machine lost nothing."""
        causes = (crash.outcome.cause, *crash.outcome.hints.values()) if crash else ()
        return self.kind is Kind.DOUBTED and self.cause in causes


@dataclass(frozen=True)
class Control:
    """A repeat of a run that once succeeded, made to test the machine. It trains nothing and spends no budget."""

    number: int
    run: int
    chosen: float
    """When it was sent to a worker, on the driver's clock."""
    outcome: Outcome = field(default_factory=lambda: Outcome(Status.PENDING))

    def as_record(self, success: Record) -> Record:
        return replace(success, id=-self.number, round=None, attempt=1, outcome=self.outcome)


@dataclass(frozen=True)
class Stint:
    """One call of `run`, as far as it has got."""

    started: float
    ended: float
    slots: int = 0
    """The most runs that its workers could hold at once."""
    slot_seconds: float = 0.0
    """Slots on offer, summed over time."""
    choosing_seconds: float = 0.0
    """Spent fitting models and choosing points."""
    stop_reason: str = ""
    """Empty while it runs, and if it was killed."""
