"""The runs that have no result yet, and what follows from each outcome: a result, a retry, or giving up."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Loss, Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.study import Study

WORKER_DIED = "its worker died"
_SEEDS = 2**31 - 1
_LONGEST_WAIT = 3600.0


def seed_for(study_seed: int, run: int) -> int:
    """From 1 to 2**31 - 1. That number is prime, so no two runs of a study get the same."""
    offset = int.from_bytes(hashlib.sha256(str(study_seed).encode()).digest()[:8])
    return (offset + 950_706_376 * run) % _SEEDS + 1


class Backlog:
    """Every change goes to the ledger before anything acts on it."""

    def __init__(self, study: Study, ledger: Ledger, results: Path, unfinished: list[Record], version: int) -> None:
        self._study, self._ledger, self._results, self._version = study, ledger, results, version
        self.waiting = {record.id: record for record in sorted(unfinished, key=lambda record: not under_way(record))}
        self.running: dict[int, Record] = {}
        self.given_up: list[Record] = []
        """Lost too often. The next `run` tries them again."""
        losses = ledger.losses()
        self.lost = len(losses)
        self._killed = {loss.run for loss in losses if loss.kind is Kind.KILLED}
        self._retries: Counter[int] = Counter()
        self._not_before: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self.waiting) + len(self.running)

    def points(self) -> list[Point]:
        """Each pending point once. Those given up count, or they would be chosen again."""
        records = sorted([*self.waiting.values(), *self.running.values(), *self.given_up], key=lambda record: record.id)
        return list({tuple(record.point.values()): record.point for record in records}.values())

    def add_round(self, number: int, points: list[Point]) -> list[Record]:
        runs = enumerate((point for point in points for _ in range(self._study.replicates)), self._ledger.next_id())
        added = self._ledger.add(Record(point, seed_for(self._study.seed, run), round=number) for run, point in runs)
        self.waiting |= {record.id: record for record in added}
        return added

    def ready(self) -> Iterator[Record]:
        now = time.monotonic()
        return (record for record in self.waiting.values() if self._not_before.get(record.id, 0) <= now)

    def start(self, record: Record, host: str) -> Record:
        """Note that the run goes to `host`: to carry on its attempt if it is under way, else for a new one."""
        if not under_way(record):
            record = replace(record, attempt=record.attempt + 1, simulator=self._version)
            # A folder that the ledger does not know holds some other point's outcome.
            while Path(str(record.folder(self._results))).exists():
                record = replace(record, attempt=record.attempt + 1)
        seed = seed_for(self._study.seed, record.id) if record.seed is None else record.seed
        record = replace(record, seed=seed, outcome=Outcome(Status.PENDING, host=host))
        self._ledger.update([record])
        self.running[record.id] = record
        del self.waiting[record.id]
        return record

    def requeue(self, run: int) -> bool:
        """Its worker has gone, but its simulation may not have: the next free slot goes to look.

        A run that left no trace here may be what kills its workers, so that spends a retry. False if none is left.
        """
        record = self.running[run]
        if not RunFolder(str(record.folder(self._results))).started.exists():
            if self._retries[run] >= self._study.cluster.retries:
                return False
            self._retries[run] += 1
            self.lost += 1
            self._ledger.add_loss(Loss(run, record.attempt, WORKER_DIED, record.outcome.host, time.time()))
        self.waiting = {run: self.running.pop(run), **self.waiting}
        return True

    def finish(self, run: int, outcome: Outcome) -> tuple[Record, float | None]:
        """Record an outcome. For a lost run that will be retried, also return the seconds until then."""
        if outcome.kind is Kind.KILLED and run in self._killed:
            outcome = replace(
                outcome, status=Status.CRASHED, cause=f"out of memory ({outcome.cause} twice)", kind=Kind.OUT_OF_MEMORY
            )
        record = replace(self.running.get(run) or self.waiting[run], outcome=outcome)
        faulty = outcome.status is Status.LOST and outcome.kind is not Kind.INTERRUPTED
        with self._ledger.transaction():
            self._ledger.update([record])
            if faulty:
                self._ledger.add_loss(Loss(run, record.attempt, outcome.cause, outcome.host, time.time(), outcome.kind))
        self.running.pop(run, None)
        self.waiting.pop(run, None)
        if outcome.status is not Status.LOST:
            return record, None
        self.lost += faulty
        if outcome.kind is Kind.KILLED:
            self._killed.add(run)
        if faulty and self._retries[run] >= self._study.cluster.retries:
            self.given_up.append(record)
            return record, None
        wait = min(self._study.cluster.retry_delay * 3 ** self._retries[run], _LONGEST_WAIT) if faulty else 0.0
        self._retries[run] += faulty
        self._not_before[run] = time.monotonic() + wait
        self.waiting = {run: record, **self.waiting}
        return record, wait


def under_way(record: Record) -> bool:
    """Whether its latest attempt was sent to a worker and has not been heard of since."""
    return record.attempt > 0 and record.outcome.status is Status.PENDING
