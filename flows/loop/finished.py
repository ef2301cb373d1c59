"""The runs that have a result, with their labels."""

from collections.abc import Iterable

from shoalmap.study.ledger.labels import Labeller
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.study import Study


class FinishedRuns:
    def __init__(self, study: Study, records: Iterable[Record]) -> None:
        self.labeller = Labeller(study)
        self.successes: dict[int, Record] = {}
        self.crashes: dict[int, Record] = {}
        for record in records:
            if record.outcome.is_result:
                self.add(record)

    def __len__(self) -> int:
        return len(self.successes) + len(self.crashes)

    def add(self, record: Record) -> Record:
        """Return the run with its label."""
        if self.labeller.see(record):
            # An output that no run gave until now may be one that earlier runs lack.
            for earlier in list(self.successes.values()):
                self._store(earlier)
        return self._store(record)

    def in_order(self) -> list[Record]:
        return [record for _, record in sorted((self.successes | self.crashes).items())]

    def _store(self, record: Record) -> Record:
        record = self.labeller.label(record)
        self.successes.pop(record.id, None)
        (self.successes if record.outcome.status is Status.OK else self.crashes)[record.id] = record
        return record
