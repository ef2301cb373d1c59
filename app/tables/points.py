"""`run --points`: simulate the rows of the user's own table that have not been run yet."""

from pathlib import Path

from shoalmap.flows.loop.open_study import OpenStudy
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import with_new_inputs
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.problem import MAX_RUNS
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.sheets import open_sheet
from shoalmap.study.units import counted
from shoalmap.study.words import number
from shoalmap.tables.columns import InputColumns, find_columns
from shoalmap.tables.merging import runs_at
from shoalmap.tables.writing import unread_sheets


class PointTable:
    def __init__(self, path: Path, study: Study) -> None:
        inputs = study.inputs
        with open_sheet(path, [name for name, spec in inputs.items() if spec.width]) as sheet:
            columns = InputColumns(sheet, inputs, find_columns(sheet, inputs, range(len(sheet.headings))))
            block = next(columns.blocks(MAX_RUNS + 1), None)
        if block is None:
            raise StudyError(f"{sheet.place}: there are no rows below the header. Add a row for each point.")
        if len(block.rows) > MAX_RUNS:
            raise StudyError(f"{sheet.place}: a study holds at most {MAX_RUNS:,} runs. Give fewer points.")
        first_rows: dict[tuple[object, ...], int] = {}
        for (row, _), values in zip(block.rows, zip(*block.inputs().values(), strict=True), strict=True):
            first_rows.setdefault(values, row)
        self._points = {row: dict(zip(inputs, values, strict=True)) for values, row in first_rows.items()}
        self._study, self._sheet, self._repeated = study, sheet, len(block.rows) - len(first_rows)

    def add_to(self, opened: OpenStudy) -> set[int]:
        """Add the new points to the backlog, all or none. Return their runs, and the table's unfinished ones."""
        study, records = self._study, [with_new_inputs(self._study, record) for record in opened.ledger.records()]
        known = runs_at(study, records, {row: Record(point) for row, point in self._points.items()})
        new = {row: point for row, point in self._points.items() if row not in known}
        for row, point in new.items():
            self._check(row, point)
        if (total := len(records) + len(new) * study.replicates) > MAX_RUNS:
            raise StudyError(f"{self._sheet.place}: it would make {total:,} runs, and the limit is {MAX_RUNS:,}.")
        begun, unfinished = [run.point for run in known.values()], opened.backlog.run_ids()
        left = [record for record in records if record.id in unfinished and record.point in begun]
        waiting = sum(point in [record.point for record in left] for point in begun)
        skipped = {"already run": len(known) - waiting, "repeated in the table": self._repeated}
        opened.observers.say(
            f"{self._sheet.place}: {counted(len(new) + waiting, 'point')} to run"
            + "".join(f", {count} {why}" for why, count in skipped.items() if count)
            + (f". {unread_sheets(self._sheet.unread)}" if self._sheet.unread else ".")
        )
        return {record.id for record in [*left, *(opened.add_given(list(new.values())) if new else ())]}

    def _check(self, row: int, point: Point) -> None:
        space, where = self._study.space, f"{self._sheet.place}: row {row}"
        for name in space.out_of_bounds(point):
            low, high = map(number, space.inputs[name].bounds)
            raise StudyError(
                f"{where}: {name} is {number(point[name], 8)}, outside {low} to {high}. "
                "Check its unit, or widen the input's range. Nothing was run."
            )
        if not space.allows(point):
            raise StudyError(f"{where}: it breaks a require rule. Remove the row or the rule. Nothing was run.")
