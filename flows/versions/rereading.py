"""Read finished runs again from their folders, when the rules or our way of reading have changed."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from shoalmap.adapters.supervision.attempt import ask_adapter
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.pruning import may_lack_files
from shoalmap.flows.versions.fingerprint import Setup, typical_point
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.ledger.labels import labelled, with_new_inputs
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile


@dataclass
class Rereading:
    read: list[Record] = field(default_factory=list)
    """With their new outcomes."""
    changed: int = 0
    """How many of those have another status or other outputs."""
    unreadable: list[tuple[Record, str]] = field(default_factory=list)
    """Each with why."""

    def add(self, record: Record, new: Outcome) -> None:
        old, added = record.outcome, correction_of(record).outputs
        fresh = replace(new, log_tail=old.log_tail, host=old.host, started=old.started, ended=old.ended)
        self.read.append(replace(record, outcome=fresh))
        self.changed += (old.status, {**old.outputs, **added}) != (new.status, {**new.outputs, **added})


def reread(file: StudyFile, setup: Setup, records: list[Record], version: int) -> Rereading:
    """Raises `StudyError` if a rule cannot apply to a run of the simulator's present `version`."""
    wanted = [record for record in records if _can_change(record)]
    result = Rereading()
    for record, new in zip(wanted, _read_folders(file, setup, wanted), strict=True):
        old, is_earlier = record.outcome, record.simulator != version
        if new.status is Status.ERROR and not is_earlier:
            raise file.fault(f"reading run {record.id} again: {new.cause}")
        lacks_files = _lacks_files(setup, Path(str(record.folder(file.results))), old, new)
        if lacks_files or (is_earlier and not _suits_an_earlier_simulator(old, new)):
            if old.status is Status.OK or (lacks_files and old.is_result):
                result.unreadable.append((record, new.cause or next(iter(new.missing.values()))))
        elif is_earlier and old.status is Status.OK:
            # That simulator may never have given the output of a new rule, so the lack of it is no crash.
            missing = {name: why for name, why in new.missing.items() if name in old.missing}
            result.add(record, replace(new, missing=missing))
        else:
            result.add(record, new)
    return result


def _lacks_files(setup: Setup, folder: Path, old: Outcome, new: Outcome) -> bool:
    """Someone may have deleted a run's files, which is no crash."""
    if new.kind is Kind.MISSING_FILE and (new.status is Status.LOST or old.outputs.keys() - new.outputs.keys()):
        return True
    return (old.status, new.status) == (Status.OK, Status.LOST) or may_lack_files(setup.keys, folder, old, new)


def _suits_an_earlier_simulator(old: Outcome, new: Outcome) -> bool:
    """The rules are written for the present simulator. That they fail on another's files says nothing of the point."""
    if new.status is Status.OK:
        return old.outputs.keys().isdisjoint(new.missing)
    return (new.status, new.kind) == (Status.CRASHED, Kind.DECLARED)


def dropped_outputs(file: StudyFile, records: list[Record]) -> list[Record]:
    """Runs that count as crashes only because release 0.1 threw outputs of theirs away. No file holds those.

    It dropped all of a function's outputs if one was None, and any output that equalled the input of its name.
    """
    study = file.study
    echoes = {f"missing output {name}_output" for name in study.inputs}
    needed = {f"missing output {name}: it is null" for name in study.needed_outputs}
    return [
        record
        for record in labelled(study, records)
        for cause in [record.outcome.cause]
        if record.outcome.kind is Kind.MISSING_OUTPUT
        and not (record.outcome.missing or RunFolder(str(record.folder(file.results))).ending.exists())
        and (cause in echoes or (cause.endswith(": it is null") and cause not in needed))
    ]


def _can_change(record: Record) -> bool:
    outcome = record.outcome
    judged_by_its_files = outcome.is_result or outcome.kind is Kind.DOUBTED
    cut_short = outcome.kind in (Kind.TIMEOUT, Kind.OUT_OF_MEMORY, Kind.TERMINATED)
    return bool(record.attempt) and judged_by_its_files and not cut_short and correction_of(record).status is None


def _read_folders(file: StudyFile, setup: Setup, records: list[Record]) -> list[Outcome]:
    subjects = tuple(
        {"folder": str(record.folder(file.results)), "point": record.point, "seed": record.seed}
        for record in (with_new_inputs(file.study, record) for record in records)
    )
    job = setup.job(file.results, typical_point(file), 1)
    return list(map(outcome_from, ask_adapter(job, "reread", subjects))) if subjects else []
