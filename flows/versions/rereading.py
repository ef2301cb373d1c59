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


def reread(file: StudyFile, setup: Setup, records: list[Record], version: int) -> Rereading:
    """Raises `StudyError` if a rule cannot apply to one of the runs."""
    wanted = [record for record in records if _can_change(record)]
    result = Rereading()
    for record, new in zip(wanted, _read_folders(file, setup, wanted), strict=True):
        old = record.outcome
        if new.status is Status.ERROR:
            raise file.fault(f"reading run {record.id} again: {new.cause}")
        # Someone may have tidied its files away, which is no crash.
        gone = new.kind is Kind.MISSING_FILE and (new.status is Status.LOST or old.outputs.keys() - new.outputs.keys())
        gone = gone or may_lack_files(setup.keys, Path(str(record.folder(file.results))), old, new)
        if gone or (old.status is Status.OK and new.status is Status.LOST):
            if old.is_result:
                result.unreadable.append((record, new.cause or next(iter(new.missing.values()))))
        elif new.status is Status.OK or record.simulator == version:
            fresh = replace(new, log_tail=old.log_tail, host=old.host, started=old.started, ended=old.ended)
            result.read.append(replace(record, outcome=fresh))
            added = correction_of(record).outputs
            result.changed += (old.status, {**old.outputs, **added}) != (new.status, {**new.outputs, **added})
    return result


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
