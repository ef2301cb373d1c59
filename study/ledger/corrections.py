"""What a user has said of a run with `amend` or `import`. It outranks whatever is read from the run's folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from shoalmap.study.ledger.outcome import Kind, Status
from shoalmap.study.ledger.record import Record


@dataclass(frozen=True)
class Correction:
    attempt: int = 0
    """The attempt that it speaks of. A later one is not bound by it."""
    status: Status | None = None
    """None if the user has only added outputs."""
    cause: str = ""
    outputs: Mapping[str, float | None] = field(default_factory=dict)
    """None for one that was erased."""
    replaced: tuple[int, ...] = ()
    """The set-aside copies that show the run as it was before each change."""

    @classmethod
    def from_json(cls, said: dict[str, Any]) -> Self:
        status = Status(said["status"]) if said["status"] else None
        return cls(said["attempt"], status, said["cause"], said["outputs"], tuple(said["replaced"]))


@dataclass(frozen=True)
class CorrectedRecord(Record):
    correction: Correction = field(default_factory=Correction)


def correction_of(record: Record) -> Correction:
    """Empty unless the user has corrected or extended the run's latest attempt."""
    if isinstance(record, CorrectedRecord) and record.correction.attempt == record.attempt:
        return record.correction
    return Correction(record.attempt)


def uncorrected(record: Record) -> Record:
    """`record` without its mark, so that another outcome can be stored for the same attempt."""
    return Record(*(getattr(record, one.name) for one in fields(Record)))


def corrected(record: Record, correction: Correction) -> Record:
    """`record` as `correction` has it, and marked with it."""
    if correction == Correction(record.attempt):
        return record
    outputs = {**record.outcome.outputs, **correction.outputs}
    outcome = replace(
        record.outcome,
        outputs={name: value for name, value in outputs.items() if value is not None},
        missing={name: why for name, why in record.outcome.missing.items() if outputs.get(name) is None},
    )
    if correction.status:
        kind = Kind.OTHER if correction.status is Status.OK else Kind.DECLARED
        outcome = replace(outcome, status=correction.status, cause=correction.cause, kind=kind)
    return replace(CorrectedRecord(**vars(record)), outcome=outcome, correction=correction)
