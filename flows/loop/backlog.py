"""The runs that have no result yet: their attempts, their losses, and the waits between."""

import hashlib
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile

_SEEDS = 2**31 - 1
_LONGEST_WAIT = 3600.0
_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


def seed_for(study_seed: int, run: int) -> int:
    """From 1 to 2**31 - 1. That number is prime, so no two runs of a study get the same."""
    offset = int.from_bytes(hashlib.sha256(str(study_seed).encode()).digest()[:8])
    return (offset + 950_706_376 * run) % _SEEDS + 1


class Backlog:
    """Every change goes to the ledger before anything acts on it. Only losses after `since` spend retries."""

    def __init__(self, file: StudyFile, ledger: Ledger, records: list[Record], version: int, since: float) -> None:
        self._study, self._results, self._ledger = file.study, file.results, ledger
        self._version, self.since = version, since
        self.losses: dict[int, list[Loss]] = defaultdict(list)
        for loss in ledger.losses():
            self.losses[loss.run].append(loss)
        self.controls = {control.number: control for control in ledger.controls()}
        unfinished = self._still_wanted([record for record in records if not record.outcome.is_result])
        by_id = {record.id: record for record in records}
        unfinished += [
            control.as_record(by_id[control.run])
            for control in self.controls.values()
            if control.outcome.status is Status.PENDING and control.run in by_id
        ]
        self.waiting = {record.id: record for record in sorted(unfinished, key=lambda record: not under_way(record))}
        self.running: dict[int, Record] = {}
        self.given_up: dict[int, Record] = {}
        """Lost too often. The next `run` tries them again."""
        for record in unfinished:
            if not under_way(record) and self.is_spent(record.id):
                self.give_up(record.id)

    def __len__(self) -> int:
        return len(self.waiting) + len(self.running)

    def folder(self, record: Record) -> RunFolder:
        return RunFolder(str(record.folder(self._results)))

    def run_ids(self) -> set[int]:
        """Of every run with no result, control runs apart."""
        return {run for runs in (self.waiting, self.running, self.given_up) for run in runs if run > 0}

    def points(self) -> list[Point]:
        """Each pending point once. Those given up count, or they would be chosen again."""
        records = [record for _, record in sorted((self.waiting | self.running | self.given_up).items())]
        return list(
            {tuple(record.point.values()): record.point for record in records if not record.is_control}.values()
        )

    def add_round(self, number: int, points: list[Point], replicates: int | None = None) -> list[Record]:
        """Each point gets the study's `replicates`, unless another number is given."""
        repeated = (point for point in points for _ in range(replicates or self._study.replicates))
        runs = enumerate(repeated, self._ledger.next_id())
        records = [Record(point, seed_for(self._study.seed, run), round=number) for run, point in runs]
        added = self.write(lambda: self._ledger.add(records))
        self.waiting |= {record.id: record for record in added}
        return added

    def add_control(self, success: Record, chosen: float) -> None:
        control = Control(max(self.controls, default=0) + 1, success.id, chosen)
        while self.folder(control.as_record(success)).path.exists():
            control = replace(control, number=control.number + 1)
        self.controls[control.number] = control
        self.requeue(self._save(control.as_record(success)))

    def start(self, record: Record, host: str) -> Record:
        """Note that the run goes to `host`: to carry on its attempt if it is under way, else for a new one."""
        if not under_way(record):
            record = replace(record, attempt=record.attempt + 1, simulator=self._version)
            # A folder that the ledger does not know holds some other point's outcome.
            while self.folder(record).path.exists():
                record = replace(record, attempt=record.attempt + 1)
        seed = seed_for(self._study.seed, record.id) if record.seed is None else record.seed
        record = self._save(replace(record, seed=seed, outcome=Outcome(Status.PENDING, host=host)))
        self.running[record.id] = record
        del self.waiting[record.id]
        return record

    def requeue(self, record: Record, loss: Loss | None = None) -> None:
        """Put the run first in line."""
        if loss:
            self._save(record, loss)
        self.running.pop(record.id, None)
        self.given_up.pop(record.id, None)
        self.waiting = {record.id: record} | self.waiting | {record.id: record}

    def finish(self, record: Record, loss: Loss | None = None) -> None:
        """Store the outcome that `record` has. A lost run waits for another attempt."""
        self._save(record, loss)
        for runs in (self.running, self.waiting, self.given_up):
            runs.pop(record.id, None)
        if record.outcome.status is Status.LOST and not record.is_control:
            self.requeue(record)

    def give_up(self, run: int) -> None:
        self.given_up[run] = self.waiting.pop(run)

    def times_lost(self, run: int) -> int:
        return sum(loss.time >= self.since for loss in self.losses.get(run, ()))

    def is_spent(self, run: int) -> bool:
        return self.times_lost(run) > self._study.cluster.retries

    def was_killed(self, run: int) -> bool:
        return any(loss.kind is Kind.KILLED for loss in self.losses.get(run, ()))

    def wait_after(self, failures: int) -> float:
        return min(self._study.cluster.retry_delay * 3.0 ** min(failures - 1, 40), _LONGEST_WAIT) if failures else 0.0

    def has_waited(self, record: Record) -> bool:
        times = 0 if under_way(record) else self.times_lost(record.id)
        return not times or time.time() >= self.losses[record.id][-1].time + self.wait_after(times)

    def write[T](self, change: Callable[[], T]) -> T:
        """Make a change to the ledger. A disk that is full may soon have room again, so it gets the runs' retries."""
        for failures in range(1, self._study.cluster.retries + 1):
            try:
                with self._ledger.transaction():
                    return change()
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith(_DISK_FAULTS):
                    raise
                time.sleep(self.wait_after(failures))
        with self._ledger.transaction():
            return change()

    def _save(self, record: Record, loss: Loss | None = None) -> Record:
        def change() -> None:
            if record.is_control:
                self._ledger.save_control(self.controls[-record.id])
            else:
                self._ledger.update([record])
            if loss:
                self._ledger.add_loss(loss)

        if record.is_control:
            self.controls[-record.id] = replace(self.controls[-record.id], outcome=record.outcome)
        self.write(change)
        if loss:
            self.losses[loss.run].append(loss)
        return record

    def _still_wanted(self, unfinished: list[Record]) -> list[Record]:
        """Less those that the study's present bounds and rules would not have chosen, which are set aside."""
        unwanted = {
            record.id: record
            for record in unfinished
            if not under_way(record) and not self._study.space.fits(record.point)
        }
        self._ledger.update(replace(record, set_aside=True, simulator=None) for record in unwanted.values())
        return [record for record in unfinished if record.id not in unwanted]


def under_way(record: Record) -> bool:
    """Whether its latest attempt was sent to a worker and has not been heard of since."""
    return record.attempt > 0 and record.outcome.status is Status.PENDING
