"""The ledger's formats. Each is made from the one before, so a new ledger and a migrated one are alike."""

import re
import sqlite3
from typing import Any

from shoalmap.study.ledger.outcome import Kind, Outcome, Status

_STEPS = (
    """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, point TEXT NOT NULL, seed INTEGER, round INTEGER, attempt INTEGER NOT NULL,
    simulator INTEGER, set_aside INTEGER NOT NULL, status TEXT NOT NULL, cause TEXT NOT NULL, outputs TEXT NOT NULL,
    log_tail TEXT NOT NULL, host TEXT NOT NULL, started REAL, ended REAL
);
CREATE TABLE losses (run INTEGER NOT NULL, attempt INTEGER, cause TEXT, host TEXT, time REAL);
CREATE TABLE stints (
    started REAL PRIMARY KEY, ended REAL, slots INTEGER, slot_seconds REAL, choosing_seconds REAL, stop_reason TEXT
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
""",
    """
ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN hints TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN missing TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN correction TEXT;
ALTER TABLE losses ADD COLUMN kind TEXT NOT NULL DEFAULT '';
ALTER TABLE losses ADD COLUMN log_tail TEXT NOT NULL DEFAULT '';
UPDATE runs SET kind = kind_in_format_1(status, cause) WHERE attempt > 0;
UPDATE losses SET kind = kind_in_format_1('lost', cause);
CREATE TABLE controls (number INTEGER PRIMARY KEY, run INTEGER NOT NULL, chosen REAL NOT NULL, outcome TEXT NOT NULL);
""",
)
FORMAT_VERSION = len(_STEPS)

# Format 1 kept only the text of a cause.
_KINDS_IN_FORMAT_1 = {
    Kind.TIMEOUT: r"timeout after",
    Kind.KILLED: r"killed by SIGKILL",
    Kind.OUT_OF_MEMORY: r"out of memory \(killed",
    Kind.INTERRUPTED: r"interrupted$",
    Kind.MISSING_FILE: r"missing output .* was not written$",
    Kind.MISSING_OUTPUT: r"missing output",
    Kind.BAD_OUTPUT: r"cut-off output|output .* (is NaN|is infinite|is complex|overflowed)",
    Kind.EXIT: r"exit code \d|signal \d|.* \(SIG[A-Z]+\)$|\w*(Error|Exception|Exit): ",
}
_JUDGED_BY_WORDS_IN_FORMAT_1 = ("no licence", "the queue ended the job", "the file system failed")


def migrate(connection: sqlite3.Connection, version: int, target: int = FORMAT_VERSION) -> None:
    """Bring a ledger of format `version`, or an empty file, to a later format: wholly or not at all."""
    if version < target:
        connection.create_function("kind_in_format_1", 2, lambda *texts: _kind_in_format_1(*texts).value)
        steps = "".join(_STEPS[version:target])
        connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {target}; COMMIT;")


def outcome_from(fields: dict[str, Any]) -> Outcome:
    """An outcome as any format has stored it in JSON."""
    kind = Kind(fields["kind"]) if "kind" in fields else _kind_in_format_1(fields["status"], fields["cause"])
    return Outcome(**{**fields, "status": Status(fields["status"]), "kind": kind})


def _kind_in_format_1(status: str, cause: str) -> Kind:
    otherwise = {Status.CRASHED: Kind.DECLARED, Status.LOST: Kind.MACHINE}.get(Status(status))
    if otherwise is None:
        return Kind.OTHER
    if status == Status.LOST and cause in _JUDGED_BY_WORDS_IN_FORMAT_1:
        return Kind.DOUBTED
    return next((kind for kind, text in _KINDS_IN_FORMAT_1.items() if re.match(text, cause)), otherwise)
