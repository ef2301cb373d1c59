"""The ledger: every run of a study, in SQLite. Models are rebuilt from it, and nothing deletes a run."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.formats import FORMAT_VERSION, migrate, outcome_from
from shoalmap.study.ledger.lock import hold
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record, Stint
from shoalmap.study.space.inputs import Point


class Ledger:
    """Open it with `Ledger.reading` or `Ledger.writing`. Each change is on disk when its call returns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._in_transaction = False

    @classmethod
    @contextmanager
    def reading(cls, results: Path) -> Iterator["Ledger"]:
        """Works while another process writes. A study that has not started reads as empty, and nothing is created."""
        with _connect(results / "ledger.sqlite", create=False) as connection:
            yield cls(connection)

    @classmethod
    @contextmanager
    def writing(cls, results: Path) -> Iterator["Ledger"]:
        """Raises `StudyBusy` if another process writes."""
        with hold(results), _connect(results / "ledger.sqlite", create=True) as connection:
            yield cls(connection)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all the changes inside, or none."""
        if self._in_transaction:
            yield
            return
        self._in_transaction = True
        try:
            with self._db:
                yield
        finally:
            self._in_transaction = False

    def records(self, *, set_aside: bool = False) -> list[Record]:
        """The study's runs in order, or those that were set aside, with their outcomes as reported."""
        return [
            _record(row) for row in self._db.execute("SELECT * FROM runs WHERE set_aside = ? ORDER BY id", [set_aside])
        ]

    def next_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM runs").fetchone()[0])

    def add(self, records: Iterable[Record]) -> list[Record]:
        """Append new runs, and return them with their ids."""
        added = [replace(record, id=run) for run, record in enumerate(records, self.next_id())]
        self.update(added)
        return added

    def update(self, records: Iterable[Record]) -> None:
        with self.transaction():
            self._db.executemany(f"INSERT OR REPLACE INTO runs VALUES ({','.join('?' * 17)})", map(_row, records))

    def losses(self) -> list[Loss]:
        return [
            replace(Loss(*row), kind=Kind(row[5])) for row in self._db.execute("SELECT * FROM losses ORDER BY rowid")
        ]

    def add_loss(self, loss: Loss) -> None:
        with self.transaction():
            self._db.execute("INSERT INTO losses VALUES (?,?,?,?,?,?,?)", astuple(loss))

    def controls(self) -> list[Control]:
        rows = self._db.execute("SELECT * FROM controls ORDER BY number")
        return [
            Control(number, run, chosen, outcome_from(json.loads(outcome))) for number, run, chosen, outcome in rows
        ]

    def save_control(self, control: Control) -> None:
        row = control.number, control.run, control.chosen, json.dumps(asdict(control.outcome))
        with self.transaction():
            self._db.execute("INSERT OR REPLACE INTO controls VALUES (?,?,?,?)", row)

    def stints(self) -> list[Stint]:
        return [Stint(*row) for row in self._db.execute("SELECT * FROM stints ORDER BY started")]

    def save_stint(self, stint: Stint) -> None:
        with self.transaction():
            self._db.execute("INSERT OR REPLACE INTO stints VALUES (?,?,?,?,?,?)", astuple(stint))

    def asked(self) -> list[Point]:
        """Points that `ask` handed out, whose results have not been imported."""
        return list(self.note("asked") or [])

    def set_asked(self, points: list[Point]) -> None:
        self.set_note("asked", points)

    def token(self) -> str:
        """Tells this study from every other, on a cluster that they share."""
        if self.note("token") is None:
            self.set_note("token", uuid.uuid4().hex[:12])
        return str(self.note("token"))

    def note(self, name: str) -> Any:
        """A JSON value kept under `name`, or None."""
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else None

    def set_note(self, name: str, value: Any) -> None:
        with self.transaction():
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?,?)", [name, json.dumps(value)])


@contextmanager
def _connect(path: Path, *, create: bool) -> Iterator[sqlite3.Connection]:
    # The default rollback journal, not WAL, which cluster file systems cannot share.
    try:
        with closing(sqlite3.connect(path if create or path.exists() else ":memory:", timeout=60)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise StudyError(
                    f"{path} has format {version}, and this shoalmap reads up to {FORMAT_VERSION}. Upgrade shoalmap."
                )
            if create or version == FORMAT_VERSION:
                migrate(connection, version)
                yield connection
                return
            # A reader changes nothing on disk, where an older shoalmap may still be writing.
            with closing(sqlite3.connect(":memory:")) as copy:
                connection.backup(copy)
                migrate(copy, version)
                yield copy
    except sqlite3.DatabaseError as error:
        raise StudyError(
            f"{path}: {error}. Each run's outcome is also in its folder; mend this and run again."
        ) from None


def _row(record: Record) -> tuple[Any, ...]:
    outcome = record.outcome
    return (
        *(record.id, json.dumps(record.point), record.seed, record.round, record.attempt, record.simulator),
        *(record.set_aside, outcome.status.value, outcome.cause, json.dumps(dict(outcome.outputs))),
        *(outcome.log_tail, outcome.host, outcome.started, outcome.ended),
        *(outcome.kind.value, json.dumps(dict(outcome.hints)), json.dumps(dict(outcome.missing))),
    )


def _record(row: tuple[Any, ...]) -> Record:
    run, point, seed, round_, attempt, simulator, set_aside, status, cause, outputs, *rest = row
    log_tail, host, started, ended, kind, hints, missing = rest
    outcome = Outcome(
        Status(status),
        cause,
        json.loads(outputs),
        log_tail,
        host,
        started,
        ended,
        Kind(kind),
        *map(json.loads, (hints, missing)),
    )
    return Record(json.loads(point), seed, outcome, run, round_, attempt, simulator, bool(set_aside))
