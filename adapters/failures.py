"""What an adapter raises or returns to say that a run failed."""

from dataclasses import dataclass

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind


class Failure(Exception):
    def __init__(self, *message: object, kind: Kind = Kind.DECLARED) -> None:
        super().__init__(*message)
        self.kind = kind


class Crash(Failure):
    """The point made the simulator fail. The message is the run's cause."""


class Lost(Failure):
    """The machine failed, not the point: the run is tried again."""


class Unreadable(StudyError):
    """A rule cannot read what the run wrote. That is the study's fault, unless the log shows that the run failed."""


@dataclass(frozen=True)
class Missing:
    """Stands for an output that a run did not give. That is a crash only if the study needs it, or no other came."""

    why: str
    kind: Kind = Kind.MISSING_OUTPUT
