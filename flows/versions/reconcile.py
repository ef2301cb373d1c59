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
_READER = "read_by_reader_2"
_IMPORTS_SET_ASIDE = "imports_set_aside"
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
            # The versions whose runs were all read by this shoalmap's reader.
            up_to_date = self._ledger.note(_READER) or []
            if last is not None:
                rules_changed = known[version if same else last].reading != present.reading
                outdated = (version if same else last) not in up_to_date
                if version != last or rules_changed:
                    self._collect_stragglers(wait=True)
                if version != last:
                    self._switch(last, version, present.changes_from(known[last]), old_runs)
                if rules_changed or outdated:
                    self._collect_stragglers(wait=False)
                    self._reread(version, old_runs, rules_changed=rules_changed)
            self._ledger.set_note(_READER, sorted({*up_to_date, version}))
            if version == last and old_runs == "set-aside":
                self._start_afresh()
            self._retry_timeouts()
            programs = (known[version].programs if same else {}) | present.programs
            known[version : version + 1] = [replace(present, programs=programs)]
            self._ledger.set_note("simulators", [asdict(fingerprint) for fingerprint in known])
            self._ledger.set_note("simulator", version)
        return int(version)

    def _collect_stragglers(self, *, wait: bool) -> None:
        """Runs left in flight belong to the old simulator, so they must be in before anything is decided."""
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
        study, imports = self._file.study, self._ledger.note(_IMPORTS_SET_ASIDE) or {}
        what = f"the simulator has changed ({', '.join(changes)})"
        if old_runs == "set-aside":
            self._set_aside([record for record in results if record.simulator != version], what)
            # They may have come from that simulator, so they go and come back with it.
            imports[str(last)] = [record.id for record in results if record.simulator is None]
        elif old_runs is None and any(record.outcome.status is Status.OK for record in labelled(study, simulated)):
            raise self._file.fault(f"{what}, and {len(simulated)} runs were made before that. {_OFFER}")
        elif old_runs is None and simulated:
            self._set_aside(simulated, f"{what} and none of them succeeded")
        imported = set(imports.pop(str(version), ()))
        self._ledger.set_note(_IMPORTS_SET_ASIDE, imports)
        imported_again = {_content(record) for record in self._ledger.records() if record.simulator is None}
        returning = [
            record
            for record in self._ledger.records(set_aside=True)
            if record.simulator == version or (record.id in imported and _content(record) not in imported_again)
        ]
        if returning:
            self._say(f"Taking back {len(returning)} runs that counted when the simulator was last as it is now.")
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

    def _reread(self, version: int, old_runs: OldRuns | None, *, rules_changed: bool) -> None:
        """Unless the rules changed, it is our own reading that has, and a run that cannot be read stays as it is."""
        records = self._ledger.records()
        found = reread(self._file, self._setup, records, version)
        if found.unreadable and rules_changed and old_runs is None:
            record, why = found.unreadable[0]
            raise self._file.fault(
                f"the way that outputs are read has changed, and {len(found.unreadable)} runs cannot be read again "
                f"(run {record.id}: {why}). {_OFFER}"
            )
        succeeded = {record.id for record in labelled(self._file.study, records) if record.outcome.status is Status.OK}
        now = [record for record in labelled(self._file.study, found.read) if record.id in succeeded]
        if now and old_runs is None and all(record.outcome.kind is Kind.MISSING_OUTPUT for record in now):
            raise self._file.fault(
                f"simulator.read: it fails on every run that had succeeded (run {now[0].id}: {now[0].outcome.cause}). "
                "Mend it; the runs are as they were."
            )
        self._ledger.update(found.read)
        why = "the way that outputs are read has changed" if rules_changed else "an earlier shoalmap read them"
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
        before, timeout = self._ledger.note("timeout"), self._setup.keys.timeout
        self._ledger.set_note("timeout", timeout)
        if before and (timeout is None or timeout > before):
            timed_out = [record for record in self._ledger.records() if record.outcome.kind is Kind.TIMEOUT]
            self._run_again(timed_out, "it timed out under a shorter timeout")


def _content(record: Record) -> str:
    return digest([record.point, record.seed, record.outcome.status, record.outcome.outputs])
