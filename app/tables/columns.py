"""Match a table's columns to a study's names, and read its inputs."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, islice, zip_longest
from typing import Any

from shoalmap.study.errors import StudyError
from shoalmap.study.space.inputs import Input
from shoalmap.study.tables.cells import Notation, fold, unguard
from shoalmap.study.tables.sheets import Row, Sheet

_SAMPLE = 2000
"""The cells of a column that are searched for signs of its notation."""


def find_columns(sheet: Sheet, names: Collection[str], among: Sequence[int]) -> dict[str, int]:
    """Where each of `names` is, if it is `among` those columns."""
    found = {}
    for name in names:
        # Two names may differ in letter case alone, so a heading that is exactly another name is that one.
        matches = [
            at
            for at in among
            for heading in [sheet.headings[at]]
            if fold(name) in heading.keys
            and (name in (heading.text, heading.name) or not {heading.text, heading.name}.intersection(names))
            and (name == heading.text or heading.text not in names)
        ]
        if len(matches) > 1:
            first, second = (f"{at + 1} ('{sheet.headings[at].text}')" for at in matches[:2])
            raise StudyError(f"{sheet.place}: columns {first} and {second} are both '{name}'. Remove or rename one.")
        if matches:
            found[name] = matches[0]
    return found


class InputColumns:
    """The columns of `sheet` that hold the inputs."""

    def __init__(self, sheet: Sheet, inputs: Mapping[str, Input], places: Mapping[str, int]) -> None:
        self.sheet, self.inputs = sheet, inputs
        self.notations: dict[int, Notation] = {}
        self.places = {name: places[name] for name in inputs if name in places}
        for name, spec in inputs.items():
            if name in places and sheet.headings[places[name]].text != name:
                self._check_unit(name, sheet.headings[places[name]].unit)
            elif name not in places and spec.width:
                raise StudyError(f"{sheet.place}: no column is named exactly '{name}'. Add one.")

    def blocks(self, size: int) -> Iterator[Block]:
        """The rows, `size` at a time."""
        first = [row for row in islice(self.sheet.rows, 1) if not self._is_units(row[1])]
        rows = chain(first, self.sheet.rows)
        while some := list(islice(rows, size)):
            yield Block(self, some)

    def _is_units(self, cells: list[str]) -> bool:
        given = {name: cells[at] for name, at in self.places.items() if at < len(cells)}
        ranged = {name: cell for name, cell in given.items() if self.inputs[name].numeric}
        units = {name: cell.strip("()[] ") for name, cell in ranged.items()}
        is_units = (
            any(ranged.values())
            and not any(cell.lstrip("([+-.")[:1].isdigit() for cell in cells if "/" not in cell)
            and all(cell != units[name] or _same_unit(cell, self.inputs[name].unit) for name, cell in ranged.items())
        )
        if is_units:
            for name, unit in units.items():
                self._check_unit(name, unit)
        return is_units

    def _check_unit(self, name: str, unit: str | None) -> None:
        wanted = self.inputs[name].unit
        if unit and wanted and not _same_unit(unit, wanted):
            raise StudyError(
                f"{self.sheet.place}: the column of '{name}' is in {unit}, and the study has it in {wanted}. "
                f"Convert its numbers, or write {wanted} there if that is the same unit."
            )


def _same_unit(found: str, wanted: str | None) -> bool:
    def plain(unit: str) -> str:
        return fold(unit).replace("^", "").replace("degrees", "°").replace("deg", "°").replace("\u03bc", "u")

    return found in ("", "-") or (wanted is not None and plain(found) == plain(wanted))


class Block:
    """Some rows of a table, column by column."""

    def __init__(self, columns: InputColumns, rows: list[Row]) -> None:
        self._columns, self.sheet, self.rows = columns, columns.sheet, rows
        self.cells: list[Sequence[str]] = list(zip_longest(*(cells for _, cells in rows), fillvalue=""))
        self.cells += [("",) * len(rows)] * (len(self.sheet.headings) - len(self.cells))

    def without(self, numbers: Collection[int]) -> Block:
        return Block(self._columns, [row for row in self.rows if row[0] not in numbers])

    def fault(self, row: int, column: int, why: object) -> StudyError:
        return self.sheet.fault(self.rows[row][0], column, why)

    def notation(self, column: int) -> Notation:
        """As the column shows it, here or higher up; or else as the inputs do, or any column, or the kind of file."""
        if shown := Notation.of(self.cells[column][:_SAMPLE]):
            self._columns.notations[column] = shown
        return self._columns.notations.get(column) or self._usual_notation

    @cached_property
    def _usual_notation(self) -> Notation:
        shown = [Notation.of(cells[:_SAMPLE]) for cells in self.cells]
        of_inputs = frozenset[str]().union(*(shown[at].decimal for at in self._columns.places.values()))
        decimal = of_inputs or frozenset[str]().union(*(one.decimal for one in shown))
        usual = Notation(decimal, frozenset[str]().union(*(one.thousands for one in shown)) - decimal)
        # Semicolons are the custom where 1.234 is a whole number.
        return usual if usual or self.sheet.separator == ";" else Notation(frozenset("."))

    def inputs(self, *, gaps: bool = False) -> dict[str, list[Any]]:
        """One column of plain values for each input, fixed ones too. With `gaps`, an empty cell gives None."""
        places = self._columns.places
        return {
            name: self._input(spec, places[name], gaps) if name in places else [spec.value] * len(self.rows)
            for name, spec in self._columns.inputs.items()
        }

    def _input(self, spec: Input, column: int, gaps: bool) -> list[Any]:
        cells, notation = self.cells[column], self.notation(column)
        if spec.numeric and not spec.integer:
            numbers = notation.read_plain(cells)
            if numbers and math.isfinite(sum(numbers)) and (not spec.on_log_scale or min(numbers) > 0):
                return numbers

        @cache
        def value(cell: str) -> Any:
            return spec.accept(notation.read(cell) if spec.numeric else _option(spec, cell, notation))

        values: list[Any] = []
        try:
            for cell in cells:
                values.append(None if gaps and not cell else value(cell))
        except ValueError as error:
            raise self.fault(len(values), column, error) from None
        return values


def _option(spec: Input, cell: str, notation: Notation) -> Any:
    """The choice, or the fixed value, that `cell` spells. If there is none, its text."""
    options, text = spec.choices or (spec.value,), unguard(cell)
    if not cell and spec.value is not None:
        return spec.value
    for spelling in (str, fold):
        matches = [option for option in options if spelling(str(option)) == spelling(text)]
        if len(matches) == 1:
            return matches[0]
    try:
        return notation.read(cell)
    except ValueError:
        return text
