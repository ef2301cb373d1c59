"""How the study loop tells others what it is doing."""

from dataclasses import dataclass

from shoalmap.flows.loop.assessment import Assessment
from shoalmap.study.ledger.record import Record


@dataclass(frozen=True)
class Progress:
    finished: int
    budget: int
    crashed: int
    running: int
    lost: int
    """Attempts, not runs."""
    assessment: Assessment
    under_way: tuple[Record, ...] = ()
    ends_at: float | None = None
    """When this call will probably end, in seconds since the epoch."""


class Observer:
    """Each method does nothing until overridden, and must return at once."""

    def say(self, message: str) -> None:
        """Something that the user should know."""

    def round_chosen(self, number: int, records: list[Record]) -> None:
        """The runs of a round were chosen."""

    def attempt_started(self, record: Record) -> None:
        """A run was sent to a worker."""

    def attempt_ended(self, record: Record) -> None:
        """An outcome was recorded. The record carries its final label."""

    def progressed(self, progress: Progress) -> None:
        """The counts or the assessment changed."""


class Observers(Observer):
    """Tells each of its members."""

    def __init__(self, *members: Observer) -> None:
        self.members = list(members)

    def say(self, message: str) -> None:
        for member in self.members:
            member.say(message)

    def round_chosen(self, number: int, records: list[Record]) -> None:
        for member in self.members:
            member.round_chosen(number, records)

    def attempt_started(self, record: Record) -> None:
        for member in self.members:
            member.attempt_started(record)

    def attempt_ended(self, record: Record) -> None:
        for member in self.members:
            member.attempt_ended(record)

    def progressed(self, progress: Progress) -> None:
        for member in self.members:
            member.progressed(progress)
