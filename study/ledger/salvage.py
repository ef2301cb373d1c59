"""Take from a damaged ledger every row that can still be read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from shoalmap.study.ledger.formats import FORMAT_VERSION, migrate
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.spec.problem import MAX_RUNS

# Runs that were set aside have numbers too.
_LAST_ROW = 3 * MAX_RUNS
_SHORTEST_ROW = 16
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)


@contextmanager
def salvaged(*paths: Path) -> Iterator[Ledger]:
    """A sound ledger in memory, with what can be read at each of `paths`. A later one's rows prevail."""
    with closing(sqlite3.connect(":memory:")) as sound:
        migrate(sound, 0)
        for table, row in dict.fromkeys(entry for path in paths for entry in _rows_in_present_format(path)):
            _insert(sound, table, row)
        sound.commit()
        yield Ledger(sound)


def _rows_in_present_format(path: Path) -> Iterator[tuple[str, Any]]:
    source = f"{path.absolute().as_uri()}?mode=ro"
    with suppress(*_UNREADABLE), closing(sqlite3.connect(source, uri=True)) as damaged:
        # Without this, SQLite refuses the whole of a file that is cut short.
        damaged.execute("PRAGMA writable_schema = ON")
        version = min(damaged.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION)
        last_row = min(_LAST_ROW, path.stat().st_size // _SHORTEST_ROW)
        with closing(sqlite3.connect(":memory:")) as trial:
            migrate(trial, 0, version)
            tables = [name for (name,) in trial.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            for table in tables:
                for row in _readable_rows(damaged, table, last_row):
                    _insert(trial, table, row)
            trial.execute(f"DELETE FROM runs WHERE status NOT IN ({','.join('?' * len(Status))})", list(Status))
            migrate(trial, version)
            rows = [(table, row) for table in tables for row in trial.execute(f"SELECT * FROM {table}")]
            for table in tables:
                trial.execute(f"DELETE FROM {table}")
            yield from (entry for entry in rows if _decodes(trial, *entry))


def _readable_rows(damaged: sqlite3.Connection, table: str, last_row: int) -> list[Any]:
    with suppress(*_UNREADABLE):
        return damaged.execute(f"SELECT * FROM {table}").fetchall()
    # A scan ends at the first bad page, but a row beyond it can still be found by its number.
    rows = []
    for number in range(1, last_row):
        with suppress(*_UNREADABLE):
            rows += damaged.execute(f"SELECT * FROM {table} WHERE rowid = ?", [number]).fetchall()
    return rows


def _decodes(empty: sqlite3.Connection, table: str, row: Any) -> bool:
    _insert(empty, table, row)
    try:
        Ledger(empty).check_rows()
    except sqlite3.DatabaseError:
        return False
    finally:
        empty.execute(f"DELETE FROM {table}")
    return True


def _insert(connection: sqlite3.Connection, table: str, row: Any) -> None:
    with suppress(sqlite3.DatabaseError):
        connection.execute(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)
