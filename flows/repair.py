"""Rebuild a ledger from what is left of it, its backup and the run folders."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.versions.fingerprint import Fingerprint, Setup
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.damage import LedgerDamaged, attempt_folders
from shoalmap.study.ledger.ledger import BACKUP, LEDGER, Ledger
from shoalmap.study.ledger.lock import hold
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.ledger.salvage import salvaged
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import counted

# It matches no simulator, so `run` asks what to do with the runs that have it.
_UNKNOWN_SIMULATOR = Fingerprint({"what the lost ledger knew of it": "?"}, {}, "")
_NO_BACKUP = (
    f"There is no usable {BACKUP}, so imported runs, corrections and points from `ask` are lost unless they were "
    "salvaged. Import their files again."
)


@dataclass(frozen=True)
class _Attempt:
    """What one folder says of its run."""

    record: Record
    keys: dict[str, Any]
    """The study's `simulator` at the time."""
    started: float
    moved: bool
    """Whether the folder has been moved since it ran."""


def repair(file: StudyFile) -> str:
    """Mend the study's ledger, if it needs that, and say what was done."""
    results, path = file.results, file.results / LEDGER
    if not results.is_dir():
        raise file.fault(f"there is no {results} to repair. If the results are elsewhere, name them with --dir.")
    with hold(results):
        try:
            with Ledger.reading(results) as ledger:
                ledger.check_rows()
            return f"{path} is sound. Nothing was changed."
        except LedgerDamaged as damage:
            said = [f"{path} {damage.found}."]
        with salvaged(path) as remains, salvaged(results / BACKUP) as backup:
            has_backup = backup.revision > 0
            sources = [results / BACKUP, path] if remains.revision >= backup.revision else [results / BACKUP]
            said.append(f"{counted(len(_runs(remains)), 'run')} can be read in it.")
            said.append(f"{BACKUP} holds {counted(len(_runs(backup)), 'run')}." if has_backup else _NO_BACKUP)
        with salvaged(*sources) as ledger:
            said += _add_folders(file, ledger, has_backup=has_backup)
            if path.exists():
                said.append(f"The old file is kept as {_keep_aside(path).name}.")
            ledger.save_as(path)
    with Ledger.writing(results) as ledger:
        ledger.back_up()
        runs, set_aside = len(ledger.records()), len(ledger.records(set_aside=True))
    return "\n".join([*said, f"The ledger now holds {counted(runs, 'run')}, and {set_aside} set aside."])


def _runs(ledger: Ledger) -> dict[int, Record]:
    return {record.id: record for record in [*ledger.records(), *ledger.records(set_aside=True)]}


def _keep_aside(path: Path) -> Path:
    names = (path.with_name(f"ledger-damaged-{number}.sqlite") for number in count(1))
    aside = next(name for name in names if not name.exists())
    shutil.copy2(path, aside)
    # SQLite would play an old journal back into the new file.
    with suppress(FileNotFoundError):
        Path(f"{path}-journal").rename(f"{aside}-journal")
    return aside


def _add_folders(file: StudyFile, ledger: Ledger, *, has_backup: bool) -> Iterator[str]:
    """Add each run's latest attempt, where the ledger does not know it."""
    known, folders = _runs(ledger), attempt_folders(file.results)
    if ledger.note("simulators") is None:
        # Without that list, the numbers of versions mean nothing.
        ledger.update(replace(run, simulator=None) for run in known.values() if run.set_aside)
        unplaced = {run.id: run for run in known.values() if run.attempt and not run.set_aside}
    else:
        unplaced = {}
    attempts, unreadable = {}, []
    for (run, number), name in folders.items():
        before = known.get(run)
        if before and (number < before.attempt or (number == before.attempt and run not in unplaced)):
            continue
        if attempt := _read(file.results / "runs" / name, run, number):
            attempts[run] = replace(attempt, record=_combined(before, attempt.record))
        else:
            unreadable.append(name)
    records = unplaced | {run: attempt.record for run, attempt in attempts.items()}
    versions = _Versions(file, ledger, trust_last=has_backup)
    placed = [replace(record, simulator=versions.of(attempts.get(run))) for run, record in records.items()]
    ledger.update(placed)
    versions.save()
    ledger.set_note("unreadable_folders", unreadable)
    yield f"Read {counted(len(attempts), 'run')} from the run folders."
    if unreadable:
        shown = ", ".join(f"runs/{name}" for name in unreadable[:5]) + (", ..." if len(unreadable) > 5 else "")
        yield f"Not recovered: {counted(len(unreadable), 'folder')} with no readable record of the point ({shown})."
    if versions.unknown is not None:
        doubtful = [record for record in placed if record.simulator == versions.unknown]
        yield (
            f"{counted(len(doubtful), 'run')} may be from another version of the simulator, and may have been set "
            "aside. `run` will ask what to do with them; until then they count in `status`, `predict` and `report`."
        )


def _combined(before: Record | None, found: Record) -> Record:
    if before is None:
        return found
    if before.attempt == found.attempt:
        return before
    return replace(before, seed=found.seed, attempt=found.attempt, outcome=found.outcome, set_aside=False)


def _read(path: Path, run: int, number: int) -> _Attempt | None:
    folder = RunFolder(path)
    try:
        job = json.loads(folder.job.read_text())
        record = Record(dict(job["point"]), int(job["seed"]), id=run, round=1, attempt=number)
        attempt = _Attempt(record, dict(job["simulator"]), folder.job.stat().st_mtime, Path(job["folder"]) != path)
    except OSError, ValueError, TypeError, KeyError:
        return None
    try:
        outcome = folder.outcome() or record.outcome
    except OSError, ValueError, TypeError, KeyError:
        outcome = Outcome(Status.LOST, "the outcome in its folder is damaged")
    return replace(attempt, record=replace(record, outcome=outcome), started=outcome.started or attempt.started)


class _Versions:
    """Works out which version of the simulator made a folder."""

    def __init__(self, file: StudyFile, ledger: Ledger, *, trust_last: bool) -> None:
        self._ledger = ledger
        self._known = [Fingerprint(**fields) for fields in ledger.note("simulators") or []]
        self._last: int | None = ledger.note("simulator") if self._known else None
        self._trust_last = trust_last and self._last is not None
        self.unknown: int | None = None
        self._setup: Setup | None = None
        if not self._trust_last:
            # With no simulator to compare them with, the runs are of an unknown one.
            with suppress(StudyError):
                self._setup = Setup(file)

    def of(self, attempt: _Attempt | None) -> int | None:
        if self._trust_last:
            return self._last
        if self._setup and attempt and _is_present(self._setup, attempt):
            present = self._setup.fingerprint
            same = (number for number, earlier in enumerate(self._known) if not present.changes_from(earlier))
            # With no digest of the reading rules, `run` reads the folders again.
            number = next(same, len(self._known))
            self._known[number : number + 1] = [replace(present, reading="")]
            self._last = number
            return number
        if self.unknown is None:
            self.unknown = len(self._known)
            self._known.append(_UNKNOWN_SIMULATOR)
        return self.unknown

    def save(self) -> None:
        if self._known:
            self._ledger.set_note("simulators", [asdict(fingerprint) for fingerprint in self._known])
            last = self.unknown if self.unknown is not None else self._last
            self._ledger.set_note("simulator", len(self._known) - 1 if last is None else last)


def _is_present(setup: Setup, attempt: _Attempt) -> bool:
    """Whether the run had the present keys, and none of the simulator's files has changed since it started."""
    present = setup.keys.model_dump(mode="json", exclude_defaults=True)
    if any(present.get(key) != attempt.keys.get(key) for key in {*present, *attempt.keys} - {"timeout", "plausible"}):
        return False
    programs = [Path(found) for name in setup.programs if (found := shutil.which(name))]
    files = [path.stat() for path in [*setup.sources, *programs] if path.exists()]
    # A file that is moved into place keeps its old mtime. Its ctime shows that, unless the whole study has moved.
    return all((file.st_mtime if attempt.moved else file.st_ctime) <= attempt.started for file in files)
