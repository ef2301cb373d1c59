"""`import`: add a table of runs to the ledger, or correct the runs that it has."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.corrections import corrected, correction_of
from shoalmap.study.ledger.labels import labelled, with_new_inputs
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.problem import MAX_RUNS
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import fold
from shoalmap.study.units import counted
from shoalmap.tables.asking import fitting, outputs_of
from shoalmap.tables.edits import Edit, find_edits
from shoalmap.tables.merging import Merge, merge, still_asked
from shoalmap.tables.run_table import RunTable, read_runs
from shoalmap.tables.writing import unread_sheets


def import_runs(file: StudyFile, path: Path, *, is_own: bool | None = None) -> str:
    """Take in the runs in the file at `path`, all or none, and say what was done.

    `is_own` settles whether an export is this study's, whose edits correct its runs, or another's, which only adds.
    """
    study = file.study
    with Ledger.reading(file.results) as ledger:
        records = ledger.records()
    table = read_runs(path, study, outputs_of(records), {name for record in records for name in record.point})
    with Ledger.writing(file.results) as ledger, ledger.transaction():
        records = [with_new_inputs(study, record) for record in ledger.records()]
        sources = ledger.note("imports") or {}
        source = str(path.resolve())
        edits, from_this_file = {}, set()
        if is_own is not False:
            edits = find_edits(study, records + ledger.records(set_aside=True), table, is_own=bool(is_own))
            from_this_file = set(sources.get(source, ()))
        rows = {number: _whole(study, table, number) for number in table.rows if number not in edits}
        merged = merge(study, records, rows, edits, from_this_file)
        total = len(records) + len(merged.new) - len(merged.superseded)
        if total > MAX_RUNS:
            raise StudyError(f"{table.place}: it would make {total:,} runs, and a study holds at most {MAX_RUNS:,}.")
        kept = [*(edit.before for edit in merged.paired.values()), *ledger.add(merged.new.values())]
        ledger.update(replace(run, set_aside=True) for run in merged.superseded.values())
        ledger.update([_keeping_earlier(ledger, edit) for edit in merged.paired.values() if edit.after != edit.before])
        ledger.set_note("imports", sources | {source: [run.id for run in kept]})
        finished = [run.point for run in merged.new.values() if run.outcome.is_result]
        untouched = [_whole(study, table, number).point for number in table.untouched]
        asked = still_asked(study, fitting(study, ledger.asked()), finished, untouched)
        ledger.set_asked(asked)
    return "\n".join(_account(study, table, merged, len(asked)))


def _whole(study: Study, table: RunTable, number: int) -> Record:
    """The row with a value for every input."""
    row = table.rows.get(number) or table.untouched[number]
    point = {name: study.inputs[name].value if value is None else value for name, value in row.point.items()}
    if empty := [name for name, value in point.items() if value is None]:
        raise StudyError(f"{table.place}: row {number}, column '{empty[0]}': it is empty. A new run needs every input.")
    return replace(row, point=point)


def _keeping_earlier(ledger: Ledger, edit: Edit) -> Record:
    """The edited run. What it replaces is set aside, with no folder or version, so that it never returns unasked."""
    if not edit.replaces:
        return edit.after
    run = edit.before
    [copy] = ledger.add([Record(run.point, run.seed, run.outcome, set_aside=True)])
    correction = correction_of(edit.after)
    return corrected(edit.after, replace(correction, replaced=(*correction.replaced, copy.id)))


def _remark_on(edit: Edit) -> str:
    if edit.replaces:
        return "used to correct a run; the earlier version is set aside"
    if edit.overruled:
        return "without a result, for a run that has one and keeps it"
    if edit.before.set_aside:
        return "of a run that is set aside, and stays so"
    return "already in the study" if edit.after == edit.before else "used to complete a run that the study had"


def _account(study: Study, table: RunTable, merged: Merge, asked: int) -> Iterable[str]:
    new = dict(zip(merged.new, labelled(study, list(merged.new.values())), strict=True))
    counts = Counter(run.outcome.status for run in new.values())
    kinds = ", ".join(f"{counts[status]} {status.value}" for status in Status if counts[status])
    yield f"Added {counted(len(new), 'run')} from {table.place}{f': {kinds}' if kinds else ''}."
    paired = defaultdict(list)
    for number, edit in merged.paired.items():
        paired[_remark_on(edit)].append(number)
    remarks: dict[str, Collection[int]] = {
        "read as crashed, since an output is empty or not finite": sorted(table.inferred & new.keys()),
        "lost, in error or pending, which trains nothing": [at for at, run in new.items() if not run.outcome.is_result],
        "marked ok without an output that the study needs, which trains nothing": [
            at
            for at, run in new.items()
            if run.outcome.status is Status.OK
            and study.needed_outputs.keys() - study.derived.added_to(run.point, run.outcome.outputs).keys()
        ],
        "outside the study's bounds, and kept; check the units": [
            at for at, run in new.items() if study.space.out_of_bounds(run.point)
        ],
        "changed since this file was last imported; the earlier version is set aside": merged.superseded,
        **paired,
        "pruned, abandoned or unfinished, which is neither a success nor a crash, and left out": table.unfinished,
        "still pending, and left out; for a crash, write crashed as the status": table.untouched,
    }
    for remark, rows in remarks.items():
        if rows:
            shown = ", ".join(map(str, sorted(rows)[:5])) + (", ..." if len(rows) > 5 else "")
            yield f"{counted(len(rows), 'row')} {remark} ({'row' if len(rows) == 1 else 'rows'} {shown})."
    if table.outputs:
        names = (
            text if fold(text).startswith(fold(name)) else f"{text} as {name}" for name, text in table.outputs.items()
        )
        yield f"Outputs: {', '.join(names)}."
    if table.ignored:
        yield f"Columns left out: {', '.join(table.ignored)}."
    if table.unread:
        yield unread_sheets(table.unread)
    if asked:
        yield f"{counted(asked, 'point')} from `ask` still to import."
