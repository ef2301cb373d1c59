"""Tell a ledger that can be trusted from one that is damaged, or older than what lies beside it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shoalmap.study.errors import StudyError

_FAULTS_OF_THE_MACHINE = ("BUSY", "LOCKED", "FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOMEM")


class LedgerDamaged(StudyError):
    def __init__(self, path: Path, found: str) -> None:
        super().__init__(
            f"{path} {found}. Use `shoalmap repair` on the study to rebuild it from its backup and the run folders. "
            f"To start afresh instead, move {path.parent.name} away."
        )
        self.found = found


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    """Turn SQLite's errors about the ledger at `path` into ones that say what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_FAULTS_OF_THE_MACHINE):
            raise StudyError(f"{path}: {error}. Mend this and run again; no finished run is lost.") from None
        raise LedgerDamaged(path, f"is damaged ({str(error)[:80]})") from None


@contextmanager
def decoding() -> Iterator[None]:
    """SQLite keeps no checksums, so damage within a row shows only when the row is decoded."""
    try:
        yield
    except ValueError, TypeError, KeyError:
        raise sqlite3.DatabaseError("part of it cannot be read") from None


def check_pages(connection: sqlite3.Connection) -> None:
    # Even SQLite's own message cannot be decoded if it quotes a garbled schema.
    with decoding():
        verdict = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    if verdict != "ok":
        raise sqlite3.DatabaseError("it fails SQLite's integrity check")


def attempt_folders(results: Path) -> dict[tuple[int, int], str]:
    """The name of each folder under `runs`, by its run and attempt, in order."""
    found = (re.fullmatch(r"(\d{5,9})(?:-(\d{1,9}))?", path.name) for path in results.glob("runs/*"))
    return dict(sorted(((int(parts[1]), int(parts[2] or 1)), parts[0]) for parts in found if parts))
