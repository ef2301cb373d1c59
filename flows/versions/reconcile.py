"""Bring the ledger in line with a simulator that may have changed since the last run."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Literal

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.adapters.supervision.waiting import wait_for_outcome
from shoalmap.flows.versions.fingerprint import Fingerprint, Setup, digest
from shoalmap.flows.versions.rereading import dropped_outputs, reread
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import counted

OldRuns = Literal["keep", "set-aside"]
_READER = "read_by_reader_3"
"""Names the note of the versions whose runs were all read by this release's reader."""
_SET_ASIDE_WITH = "imports_set_aside"
"""Names the note of the runs, imported or kept, that were set aside with each version."""
_RULES_CHANGED = "the way that outputs are read has changed"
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
            up_to_date = self._ledger.note(_READER) or []
            if last is not None:
                rules_changed = known[version if same else last].reading != present.reading
                if version != last or rules_changed or self._timeout_is_longer():
                    self._collect_unrecorded(wait=True)
                if version != last:
                    self._switch(last, version, present.changes_from(known[last]), old_runs)
                if rules_changed:
                    self._reread(version, old_runs, _RULES_CHANGED)
                elif (version if same else last) not in up_to_date:
                    self._collect_unrecorded(wait=False)
                    self._reread(version, old_runs, "an earlier shoalmap read them")
                elif same and version != last:
                    self._reread(version, old_runs, "they may have been read by the other simulator's rules")
            self._ledger.set_note(_READER, sorted({*up_to_date, version}))
            if version == last and old_runs == "set-aside":
                self._start_afresh()
            self._retry_timeouts()
            programs = (known[version].programs if same else {}) | present.programs
            known[version : version + 1] = [replace(present, programs=programs)]
            self._ledger.set_note("simulators", [asdict(fingerprint) for fingerprint in known])
            self._ledger.set_note("simulator", version)
        return int(version)

    def _collect_unrecorded(self, *, wait: bool) -> None:
        """Runs that an earlier driver left running had the old keys, so they are recorded before anything else."""
        for record in self._ledger.records():
            path = record.folder(self._file.results)
            if path and record.outcome.status is Status.PENDING and (wait or RunFolder(path).outcome()):
                folder = RunFolder(path)
                if folder.is_running():
                    self._say(f"Waiting for run {record.id}, which started before the simulator was changed.")
                outcome = wait_for_outcome(folder) or Outcome(Status.LOST, "the simulator changed before it ended")
                self._ledger.update([replace(record, outcome=outcome)])

    def _switch(self, last: int, version: int, changes: list[str], old_runs: OldRuns | None) -> None:
        results = [record for record in self._ledger.records() if record.outcome.is_result]
        simulated = [record for record in results if record.simulator not in (None, version)]
        study, set_aside_with = self._file.study, self._ledger.note(_SET_ASIDE_WITH) or {}
        what = f"the simulator has changed ({', '.join(changes)})"
        if old_runs == "set-aside":
            self._set_aside([record for record in results if record.simulator != version], what)
            # They counted as that simulator's, so they come back with it.
            set_aside_with[str(last)] = [record.id for record in results if record.simulator not in (last, version)]
        elif old_runs is None and any(record.outcome.status is Status.OK for record in labelled(study, simulated)):
            raise self._file.fault(f"{what}, and {len(simulated)} runs were made before that. {_OFFER}")
        elif old_runs is None and simulated:
            self._set_aside(simulated, f"{what} and none of them succeeded")
        companions = set(set_aside_with.pop(str(version), ()))
        self._ledger.set_note(_SET_ASIDE_WITH, set_aside_with)
        imported_again = {_content(record) for record in self._ledger.records() if record.simulator is None}
        returning = [
            record
            for record in self._ledger.records(set_aside=True)
            if record.simulator == version or (record.id in companions and _content(record) not in imported_again)
        ]
        if returning:
            self._say(
                f"Taking back {counted(len(returning), 'run')} that counted when the simulator was last as it is now."
            )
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
        self._say(f"Setting aside {counted(len(records), 'earlier run')}: {why}.")
        self._ledger.update(replace(record, set_aside=True) for record in records)

    def _reread(self, version: int, old_runs: OldRuns | None, why: str) -> None:
        """A run that cannot be read stays as it is. If the user has changed the rules, they are asked first."""
        records, rules_changed = self._ledger.records(), why == _RULES_CHANGED
        found = reread(self._file, self._setup, records, version)
        if found.unreadable and rules_changed and old_runs is None:
            record, cause = found.unreadable[0]
            raise self._file.fault(
                f"{why}, and {len(found.unreadable)} runs cannot be read again (run {record.id}: {cause}). {_OFFER}"
            )
        succeeded = {record.id for record in labelled(self._file.study, records) if record.outcome.status is Status.OK}
        now = [record for record in labelled(self._file.study, found.read) if record.id in succeeded]
        if now and old_runs is None and all(record.outcome.kind is Kind.MISSING_OUTPUT for record in now):
            raise self._file.fault(
                f"simulator.read: it fails on every run that had succeeded (run {now[0].id}: {now[0].outcome.cause}). "
                "Mend it; the runs are as they were."
            )
        self._ledger.update(found.read)
        if found.read:
            self._say(f"Read {counted(len(found.read), 'finished run')} again, since {why}: {found.changed} changed.")
        if found.unreadable and rules_changed and old_runs == "set-aside":
            self._set_aside([record for record, _ in found.unreadable], "they cannot be read again")
        elif found.unreadable:
            self._say(f"Keeping {counted(len(found.unreadable), 'run')} as before, which cannot be read again.")
        self._run_again(dropped_outputs(self._file, self._ledger.records()), "an earlier shoalmap dropped its outputs")

    def _run_again(self, records: list[Record], why: str) -> None:
        if records := [record for record in records if record.attempt and correction_of(record).status is None]:
            self._say(f"Running {counted(len(records), 'run')} again. For each, {why}.")
            self._ledger.update(replace(record, outcome=Outcome(Status.LOST, why)) for record in records)

    def _retry_timeouts(self) -> None:
        """A run that timed out might finish in the longer time, so its label does not hold."""
        if self._timeout_is_longer():
            timed_out = [record for record in self._ledger.records() if record.outcome.kind is Kind.TIMEOUT]
            self._run_again(timed_out, "it timed out under a shorter timeout")
        self._ledger.set_note("timeout", self._setup.keys.timeout)

    def _timeout_is_longer(self) -> bool:
        before, timeout = self._ledger.note("timeout"), self._setup.keys.timeout
        return bool(before) and (timeout is None or timeout > before)


def _content(record: Record) -> str:
    return digest([record.point, record.seed, record.outcome.status, record.outcome.outputs])
