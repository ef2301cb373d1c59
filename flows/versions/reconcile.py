"""Bring the ledger in line with a simulator that may have changed since the last run."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Literal

from shoalmap.adapters.supervision.attempt import ask_adapter
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.versions.fingerprint import Fingerprint, Setup, typical_point
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile

OldRuns = Literal["keep", "set-aside"]
_OFFER = (
    "If they still hold, run again with `--old-runs keep`. "
    "If not, use `--old-runs set-aside`: they stay on disk, but train nothing and spend no budget."
)


class Versions:
    def __init__(self, file: StudyFile, ledger: Ledger, setup: Setup, say: Callable[[str], None]) -> None:
        self._file, self._ledger, self._setup, self._say = file, ledger, setup, say

    def reconcile(self, old_runs: OldRuns | None) -> int:
        """Return the simulator's version number. Changes nothing if it raises."""
        present = self._setup.fingerprint
        known = [Fingerprint(**fields) for fields in self._ledger.note("simulators") or []]
        last = self._ledger.note("simulator")
        same = [number for number, earlier in enumerate(known) if not present.changes_from(earlier)]
        version = last if last in same else same[0] if same else len(known)
        with self._ledger.transaction():
            if last is not None and (version != last or known[last].reading != present.reading):
                self._collect_stragglers()
                if version != last:
                    self._switch(version, present.changes_from(known[last]), old_runs)
                if known[version if same else last].reading != present.reading:
                    self._reread(version, old_runs)
            if version == last and old_runs == "set-aside":
                self._start_afresh()
            self._retry_timeouts()
            programs = (known[version].programs if same else {}) | present.programs
            known[version : version + 1] = [replace(present, programs=programs)]
            self._ledger.set_note("simulators", [asdict(fingerprint) for fingerprint in known])
            self._ledger.set_note("simulator", version)
        return int(version)

    def _collect_stragglers(self) -> None:
        """Runs left in flight belong to the old simulator, so they must be in before anything is decided."""
        for record in self._ledger.records():
            path = record.folder(self._file.results)
            if path and record.outcome.status is Status.PENDING:
                folder = RunFolder(path)
                if folder.is_running():
                    self._say(f"Waiting for run {record.id}, which started before the simulator was changed.")
                with folder.locked():
                    outcome = folder.outcome() or Outcome(Status.LOST, "the simulator changed before it ended")
                    self._ledger.update([replace(record, outcome=outcome)])

    def _switch(self, version: int, changes: list[str], old_runs: OldRuns | None) -> None:
        results = [record for record in self._ledger.records() if record.outcome.is_result]
        simulated = [record for record in results if record.simulator not in (None, version)]
        study = self._file.study
        what = f"the simulator has changed ({', '.join(changes)})"
        if old_runs == "set-aside":
            self._set_aside([record for record in results if record.simulator != version], what)
        elif old_runs is None and any(record.outcome.status is Status.OK for record in labelled(study, simulated)):
            raise self._file.fault(f"{what}, and {len(simulated)} runs were made before that. {_OFFER}")
        elif old_runs is None and simulated:
            self._set_aside(simulated, f"{what} and none of them succeeded")
        returning = [record for record in self._ledger.records(set_aside=True) if record.simulator == version]
        if returning:
            self._say(f"Taking back {len(returning)} runs that this same simulator made.")
            self._ledger.update(replace(record, set_aside=False) for record in returning)

    def _start_afresh(self) -> None:
        """For a set-up that failed every run, and was mended somewhere that no fingerprint shows."""
        records = labelled(self._file.study, self._ledger.records())
        simulated = {record.id: record.outcome.status for record in records if record.attempt}
        if Status.CRASHED in simulated.values() and Status.OK not in simulated.values():
            failed = [record for record in self._ledger.records() if simulated.get(record.id) is Status.CRASHED]
            # With no version, they never come back.
            self._set_aside([replace(record, simulator=None) for record in failed], "none of them succeeded")

    def _set_aside(self, records: list[Record], why: str) -> None:
        self._say(f"Setting aside {len(records)} earlier runs: {why}.")
        self._ledger.update(replace(record, set_aside=True) for record in records)

    def _reread(self, version: int, old_runs: OldRuns | None) -> None:
        finished = [
            record
            for record in self._ledger.records()
            if record.attempt and record.outcome.is_result and not _was_cut_short(record.outcome)
        ]
        changed, unreadable = [], []
        for record, outcome in zip(finished, self._read_folders(finished), strict=True):
            was_ok = record.outcome.status is Status.OK
            if outcome is not None and outcome.status is Status.ERROR:
                raise self._file.fault(f"reading run {record.id} again: {outcome.cause}")
            if outcome is None or (was_ok and (outcome.status is Status.LOST or _file_is_gone(outcome))):
                unreadable.append((record, outcome.cause if outcome else "its files are not here"))
            elif outcome.status is Status.OK or record.simulator == version:
                fresh = replace(
                    record.outcome,
                    status=outcome.status,
                    cause=outcome.cause,
                    outputs=outcome.outputs,
                    kind=outcome.kind,
                )
                changed.append(replace(record, outcome=fresh))
        if unreadable and old_runs is None:
            record, why = unreadable[0]
            raise self._file.fault(
                f"the way that outputs are read has changed, and {len(unreadable)} runs cannot be read again "
                f"(run {record.id}: {why}). {_OFFER}"
            )
        succeeded = {record.id for record in finished if record.outcome.status is Status.OK}
        now = [record for record in changed if record.id in succeeded]
        if now and old_runs is None and all(record.outcome.cause.startswith("missing output") for record in now):
            raise self._file.fault(
                f"simulator.read: it fails on every run that had succeeded (run {now[0].id}: {now[0].outcome.cause}). "
                "Mend it; the runs are as they were."
            )
        self._ledger.update(changed)
        self._say(f"Read {len(changed)} finished runs again, since the way that outputs are read has changed.")
        if unreadable and old_runs == "set-aside":
            self._set_aside([record for record, _ in unreadable], "they cannot be read again")

    def _read_folders(self, records: list[Record]) -> list[Outcome | None]:
        folders = {record.id: str(record.folder(self._file.results)) for record in records}
        here = [record for record in records if RunFolder(folders[record.id]).outcome()]
        subjects = tuple({"folder": folders[record.id], "point": record.point, "seed": record.seed} for record in here)
        answers = ask_adapter(self._setup.job(self._file.results, typical_point(self._file), 1), "reread", subjects)
        outcomes = {record.id: outcome_from(answer) for record, answer in zip(here, answers, strict=True)}
        return [outcomes.get(record.id) for record in records]

    def _retry_timeouts(self) -> None:
        """A run that timed out might finish in the longer time, so its label does not hold."""
        before, timeout = self._ledger.note("timeout"), self._setup.keys.timeout
        self._ledger.set_note("timeout", timeout)
        if before and (timeout is None or timeout > before):
            again = [record for record in self._ledger.records() if record.attempt and _timed_out(record.outcome)]
            if again:
                self._say(f"The timeout is longer now, so {len(again)} runs that timed out will run again.")
                unfinished = Outcome(Status.LOST, "it timed out under a shorter timeout")
                self._ledger.update(replace(record, outcome=unfinished) for record in again)


def _timed_out(outcome: Outcome) -> bool:
    return outcome.kind is Kind.TIMEOUT


def _was_cut_short(outcome: Outcome) -> bool:
    return _timed_out(outcome) or outcome.kind is Kind.OUT_OF_MEMORY


def _file_is_gone(outcome: Outcome) -> bool:
    """Someone may have tidied it away, which is no crash."""
    return outcome.kind is Kind.MISSING_FILE
