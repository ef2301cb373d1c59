"""Find the runs that the rows of the study's own export stand for, and what was edited in each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.corrections import corrected, correction_of
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import fold
from shoalmap.study.units import counted
from shoalmap.tables.rounding import Precision, same_value
from shoalmap.tables.run_table import RunTable


@dataclass(frozen=True)
class Edit:
    before: Record
    after: Record
    replaces: bool = False
    """Whether anything that the run said is lost, and not merely added to."""
    overruled: bool = False
    """Whether the row has no result and the run has one, as in an export made before the run ended."""


def find_edits(study: Study, records: list[Record], table: RunTable, *, is_own: bool = False) -> dict[int, Edit]:
    """By row number, for the rows that are runs among `records`, which include those set aside.

    Two studies number and seed their runs alike. So unless `is_own` says that it is ours, it corrects nothing if it
    looks like another study's, and is refused if it could be either.
    """
    comparison = _Comparison(study, records, table)
    edits, strangers = comparison.edits(), comparison.strangers
    if is_own or not any(edit.replaces for edit in edits.values()):
        return edits
    if len(strangers) > len(edits):
        return {}
    succeeded = [
        edit for edit in edits.values() if edit.before.outcome.status is edit.after.outcome.status is Status.OK
    ]
    changed = sum(edit.replaces for edit in succeeded)
    if strangers:
        why = f"row {strangers[0]} is not the run that has its number here"
    elif changed > max(1, len(succeeded) / 2):
        why = f"{changed} of the {len(succeeded)} runs that succeeded have other numbers here"
    else:
        return edits
    raise StudyError(
        f"{table.place}: it would correct {counted(sum(edit.replaces for edit in edits.values()), 'run')}, but it may "
        f"be another study's export: {why}. Import it with --correct if it is this study's, or else with --add."
    )


def extended(run: Record, row: Record) -> Record:
    """`run` with the inputs and outputs that only `row` has."""
    correction = correction_of(run)
    added = {name: value for name, value in row.outcome.outputs.items() if name not in run.outcome.outputs}
    point = run.point | {
        name: value for name, value in row.point.items() if name not in run.point and value is not None
    }
    return corrected(replace(run, point=point), replace(correction, outputs={**correction.outputs, **added}))


class _Comparison:
    def __init__(self, study: Study, records: list[Record], table: RunTable) -> None:
        self._table = table
        active = [record for record in records if not record.set_aside]
        self._shown = {run.id: run.outcome for run in [*labelled(study, records), *labelled(study, active)]}
        # The earlier version of a corrected run stands for that run, so importing it takes the correction back.
        runs = {run.id: run for run in records} | {old: run for run in active for old in correction_of(run).replaced}
        self._claims = {
            number: runs[run]
            for number, run in table.numbers.items()
            if run in runs and self._has_seed_of(table.rows[number], runs[run])
        }
        self._precision = Precision(
            cell for number, run in self._claims.items() for cell in self._cells(table.rows[number], run)
        )
        self.strangers: list[int] = []
        """Rows with the number and seed of a run here, but neither its point nor its result."""

    def edits(self) -> dict[int, Edit]:
        """A run has one row. Another with its number was copied to make a new run, or else contradicts the first."""
        rows, taken, edits = self._table.rows, dict[int, int](), dict[int, Edit]()
        for number, run in sorted(self._claims.items(), key=lambda claim: bool(self._moved(rows[claim[0]], claim[1]))):
            row = rows[number]
            if run.id not in taken and (not self._moved(row, run) or self._has_result_of(row, run)):
                taken[run.id], edits[number] = number, self._edit(number, run)
            elif run.id not in taken:
                self.strangers.append(number)
            elif not self._moved(row, run) or row == rows[taken[run.id]]:
                if self._edit(number, run) != edits[taken[run.id]]:
                    raise StudyError(
                        f"{self._table.place}: rows {taken[run.id]} and {number} are both run {run.id}, and they "
                        "differ. Delete one, or empty its run and seed to add it as a new run."
                    )
                edits[number] = Edit(run, run)
        return edits

    def _has_seed_of(self, row: Record, run: Record) -> bool:
        if row.seed is None or run.seed is None:
            # Anyone's table may number its rows from 1, so more must show that this is an export.
            return row.seed is None and (self._table.is_export if run.seed is None else not self._table.has_seeds)
        return same_value(float(row.seed), float(run.seed))

    def _cells(self, row: Record, run: Record) -> Iterator[tuple[tuple[str, str], Any, Any]]:
        for name in self._table.inputs:
            if row.point[name] is not None and name in run.point:
                yield ("input", name), row.point[name], run.point[name]
        for name, value in row.outcome.outputs.items():
            if name in run.outcome.outputs:
                yield ("output", name), value, run.outcome.outputs[name]

    def _changed(self, row: Record, run: Record, side: str) -> dict[str, Any]:
        cells = (cell for cell in self._cells(row, run) if cell[0][0] == side)
        return {column[1]: given for column, given, was in cells if not self._precision.agrees(column, given, was)}

    def _moved(self, row: Record, run: Record) -> dict[str, Any]:
        return self._changed(row, run, "input")

    def _has_result_of(self, row: Record, run: Record) -> bool:
        shown = self._shown[run.id]
        if row.outcome.status is not shown.status or self._changed(row, run, "output"):
            return False
        # Crashes are all alike, so one is known only by the inputs that were left as they were.
        unmoved = [name for name in self._table.inputs if name not in self._moved(row, run)]
        return bool(row.outcome.outputs.keys() & shown.outputs.keys()) or any(
            isinstance(value := run.point.get(name), float) and not value.is_integer() for name in unmoved
        )

    def _edit(self, number: int, run: Record) -> Edit:
        row, shown = self._table.rows[number], self._shown[run.id]
        if run.set_aside:
            return Edit(run, run)
        moved = self._moved(row, run)
        after = replace(run, point=run.point | moved)
        # A run that was made only once was never lost before its result, so the user wants it made again.
        is_rejected = row.outcome.status is Status.LOST and shown.is_result and run.attempt == 1
        if not (row.outcome.is_result or is_rejected) or (number in self._table.inferred and not shown.is_result):
            after = extended(after, Record(row.point))
            return Edit(run, after, replaces=bool(moved), overruled=shown.is_result)
        erased = {
            name: None for name in self._table.outputs if name in shown.outputs.keys() - row.outcome.outputs.keys()
        }
        outputs = self._changed(row, run, "output") | erased
        status, cause = run.outcome.status, run.outcome.cause
        is_new_cause = fold(row.outcome.cause) not in ("", fold(shown.cause)) and number not in self._table.inferred
        if row.outcome.status not in (shown.status, status):
            status, cause = row.outcome.status, row.outcome.cause if is_new_cause else ""
        elif is_new_cause:
            status, cause = row.outcome.status, row.outcome.cause
        is_corrected = bool(outputs) or (status, cause) != (run.outcome.status, run.outcome.cause)
        if is_corrected:
            earlier = correction_of(run)
            after = corrected(
                after, replace(earlier, status=status, cause=cause, outputs={**earlier.outputs, **outputs})
            )
        return Edit(run, extended(after, row), replaces=bool(moved) or (is_corrected and shown.is_result))
