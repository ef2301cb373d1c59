"""The ledger: every run of a study, in SQLite. Models are rebuilt from it, and nothing deletes a run."""

import json
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

from shoalmap.study.errors import StudyError
from shoalmap.study.files import replacing
from shoalmap.study.ledger.corrections import Correction, corrected, correction_of
from shoalmap.study.ledger.damage import LedgerDamaged, attempt_folders, check_pages, decoding, explaining_faults
from shoalmap.study.ledger.formats import FORMAT_VERSION, migrate, outcome_from
from shoalmap.study.ledger.lock import hold
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record, Stint
from shoalmap.study.ledger.snapshot import safe_to_read
from shoalmap.study.space.inputs import Point

LEDGER = "ledger.sqlite"
BACKUP = "backup.sqlite"
"""The ledger as its last writer left it, for what no run folder holds: imports, corrections and versions."""


class Ledger:
    """Open it with `Ledger.reading` or `Ledger.writing`. Each change is on disk when its call returns."""

    def __init__(
        self, connection: sqlite3.Connection, backup: Path | None = None, confirm: Callable[[], None] = lambda: None
    ) -> None:
        """`confirm` raises if another process has taken the study over."""
        self._db, self._backup, self._confirm = connection, backup, confirm
        self._in_transaction = self._backup_is_due = False

    @classmethod
    @contextmanager
    def reading(cls, results: Path) -> Iterator[Ledger]:
        """Works while another process writes. A study that has not started reads as empty, and nothing is created.

        Raises `LedgerDamaged` unless the ledger is whole and knows all that lies beside it.
        """
        path = results / LEDGER
        # Looked at first, since a writer tells the ledger before it makes either.
        folders, backed_up = attempt_folders(results), _revision_of(results / BACKUP)
        with explaining_faults(path), _copy_of(path) as connection:
            ledger = cls(connection)
            ledger._check_knows(path, folders, backed_up)
            yield ledger

    @classmethod
    @contextmanager
    def writing(cls, results: Path) -> Iterator[Ledger]:
        """Raises `StudyBusy` if another process writes, and `LedgerDamaged` as `reading` does."""
        with hold(results) as confirm:
            with cls.reading(results) as found:
                found.check_rows()
            with explaining_faults(results / LEDGER), closing(_connect(results / LEDGER)) as connection:
                migrate(connection, _format_of(connection))
                ledger = cls(connection, results / BACKUP, confirm)
                try:
                    yield ledger
                finally:
                    if connection.total_changes:
                        ledger.back_up()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all the changes inside, or none."""
        if self._in_transaction:
            yield
            return
        self._confirm()
        self._in_transaction = True
        try:
            with self._db:
                yield
        finally:
            self._in_transaction = False
        if self._backup_is_due:
            self.back_up()

    @property
    def revision(self) -> int:
        """Counts backups, so that an older copy of the ledger shows itself."""
        return int(self.note("revision") or 0)

    def back_up(self) -> None:
        self._backup_is_due = False
        # A full disk must not fail work that is done, nor a ledger just damaged replace a sound backup.
        with suppress(OSError, sqlite3.DatabaseError):
            self.set_note("revision", self.revision + 1)
            check_pages(self._db)
            if self._backup:
                self.save_as(self._backup)

    def save_as(self, path: Path) -> None:
        with replacing(path) as partial, closing(sqlite3.connect(partial)) as copy:
            self._db.backup(copy)

    def check_rows(self) -> None:
        """Raise `sqlite3.DatabaseError` unless every row can be decoded."""
        with decoding():
            self.records(), self.records(set_aside=True), self.losses(), self.controls(), self.stints()
            for (value,) in self._db.execute("SELECT value FROM notes"):
                json.loads(value)

    def _check_knows(self, path: Path, folders: dict[tuple[int, int], str], backed_up: int) -> None:
        attempts = dict(self._db.execute("SELECT id, attempt FROM runs"))
        beyond_repair = set(self.note("unreadable_folders") or ())
        unknown = [
            name
            for (run, number), name in folders.items()
            if number > attempts.get(run, 0) and name not in beyond_repair
        ]
        state = "is missing" if not path.exists() else "is an older copy" if attempts else "is empty"
        if unknown:
            raise LedgerDamaged(path, f"{state}: it lacks {len(unknown)} of the run folders, from runs/{unknown[0]} on")
        if self.revision < backed_up:
            raise LedgerDamaged(path, f"{state}: {BACKUP} holds later work")

    def records(self, *, set_aside: bool = False) -> list[Record]:
        """The study's runs in order, or those that were set aside, with their outcomes as reported."""
        with decoding():
            rows = self._db.execute("SELECT * FROM runs WHERE set_aside = ? ORDER BY id", [set_aside])
            return [_record(row) for row in rows]

    def next_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM runs").fetchone()[0])

    def add(self, records: Iterable[Record]) -> list[Record]:
        """Append new runs, and return them with their ids."""
        added = [replace(record, id=run) for run, record in enumerate(records, self.next_id())]
        self.update(added)
        return added

    def update(self, records: Iterable[Record]) -> None:
        """Store runs under their ids. A user's correction prevails over any other outcome of the same attempt."""
        with self.transaction():
            self._db.executemany(f"INSERT OR REPLACE INTO runs VALUES ({','.join('?' * 18)})", map(_row, records))

    def losses(self) -> list[Loss]:
        with decoding():
            rows = self._db.execute("SELECT * FROM losses ORDER BY rowid")
            return [replace(Loss(*row), kind=Kind(row[5])) for row in rows]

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
        with decoding():
            row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
            return json.loads(row[0]) if row else None

    def set_note(self, name: str, value: Any) -> None:
        with self.transaction():
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?,?)", [name, json.dumps(value)])
            # If the run that follows is killed, the backup must still say which simulator made its folders.
            self._backup_is_due |= name == "simulator"


def _connect(path: Path) -> sqlite3.Connection:
    # The default rollback journal, not WAL, which cluster file systems cannot share.
    return sqlite3.connect(path, timeout=60)


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _copy_of(path: Path) -> Iterator[sqlite3.Connection]:
    """In memory, in the present format. A reader changes nothing on disk, where an older shoalmap may be writing."""
    with closing(sqlite3.connect(":memory:")) as copy:
        if path.exists():
            with safe_to_read(path) as readable, closing(_connect(readable)) as connection:
                if (version := _format_of(connection)) > FORMAT_VERSION:
                    raise StudyError(
                        f"{path} has format {version}, and this shoalmap reads up to {FORMAT_VERSION}. Upgrade it."
                    )
                connection.backup(copy)
        check_pages(copy)
        migrate(copy, _format_of(copy))
        yield copy


def _revision_of(backup: Path) -> int:
    """0 for a backup that is missing or damaged: the next writer replaces it."""
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(f"{backup.absolute().as_uri()}?mode=ro", uri=True)) as copy,
    ):
        return Ledger(copy).revision
    return 0


def _row(record: Record) -> tuple[Any, ...]:
    correction = correction_of(record)
    outcome = corrected(record, correction).outcome
    return (
        *(record.id, json.dumps(record.point), record.seed, record.round, record.attempt, record.simulator),
        *(record.set_aside, outcome.status.value, outcome.cause, json.dumps(dict(outcome.outputs))),
        *(outcome.log_tail, outcome.host, outcome.started, outcome.ended),
        *(outcome.kind.value, json.dumps(dict(outcome.hints)), json.dumps(dict(outcome.missing))),
        None if correction == Correction(record.attempt) else json.dumps(asdict(correction)),
    )


def _record(row: tuple[Any, ...]) -> Record:
    run, point, seed, round_, attempt, simulator, set_aside, status, cause, outputs, *rest = row
    log_tail, host, started, ended, kind, hints, missing, correction = rest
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
    record = Record(json.loads(point), seed, outcome, run, round_, attempt, simulator, bool(set_aside))
    return record if correction is None else corrected(record, Correction.from_json(json.loads(correction)))
