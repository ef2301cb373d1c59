"""Read a table of runs that were made elsewhere: which columns are outputs, and what happened in each row."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from shoalmap.results import DURATION
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.problem import MAX_RUNS, RESERVED_NAMES
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import fold, is_gap, unguard
from shoalmap.study.tables.numbers import AmbiguousNumber
from shoalmap.study.tables.sheets import Sheet
from shoalmap.tables.columns import Block, InputColumns, find_columns
from shoalmap.tables.other_tools import is_bookkeeping, open_runs
from shoalmap.tables.statuses import find_statuses, is_status_name, is_unfinished, read_statuses, status_of

_OWN = ("seed", "status", "cause")


@dataclass
class RunTable:
    place: str
    unread: list[str]
    rows: dict[int, Record] = field(default_factory=dict)
    """By the row's number. An empty input is None, as in the export of a run made before the study had it."""
    numbers: dict[int, int] = field(default_factory=dict)
    """What each row has in the column `run`."""
    is_export: bool = False
    """Whether it has all the columns that `export` adds."""
    has_seeds: bool = False
    inputs: list[str] = field(default_factory=list)
    """Those that have a column."""
    outputs: dict[str, str] = field(default_factory=dict)
    """The heading of each."""
    ignored: list[str] = field(default_factory=list)
    """Headings."""
    unfinished: list[int] = field(default_factory=list)
    """Rows that another tool pruned, abandoned or had not finished. They are not among `rows`."""
    inferred: set[int] = field(default_factory=set)
    """Rows read as crashes because an output is empty or not finite."""
    untouched: dict[int, Record] = field(default_factory=dict)
    """Rows that `ask` wrote and nobody has filled in. They are not among `rows`."""


def read_runs(path: Path, study: Study, seen_outputs: Collection[str], seen_inputs: Collection[str]) -> RunTable:
    """The runs in the file at `path`. `seen_outputs` and `seen_inputs` are those of the study's earlier runs."""
    keys = study.simulator
    declared = [*(keys.read if keys else ()), *(keys.plausible if keys else ())]
    likely = dict.fromkeys([*study.needed_outputs, *declared, *study.derived.mentioned])
    with open_runs(path, study, [*likely, *seen_outputs, *_OWN]) as sheet:
        return _Reader(sheet, study, declared, seen_outputs, seen_inputs).read()


def _given_outputs(sheet: Sheet, study: Study, known: Collection[str], *, is_export: bool) -> set[str]:
    """The `known` outputs, and those of the formulas' names that have a column which `export` did not work out."""
    derived = study.derived
    columns = find_columns(sheet, {*derived.mentioned, *derived.formulas}, range(len(sheet.headings))).keys()
    others = {*known, *(columns - derived.formulas.keys())}
    for name in (columns & derived.formulas.keys()) - study.derive.keys():
        sources = derived.sources({name: ""}, others).keys()
        if not (is_export and sources <= others and (sources or known)):
            others.add(name)
    return others - study.derive.keys()


class _Reader:
    def __init__(
        self, sheet: Sheet, study: Study, declared: list[str], seen: Collection[str], seen_inputs: Collection[str]
    ) -> None:
        self._sheet, self._study = sheet, study
        self._table = RunTable(sheet.place, sheet.unread)
        self._status_columns: list[int] = []
        texts = [heading.text for heading in sheet.headings]
        self._table.is_export = {"run", *_OWN} <= set(texts)
        given = _given_outputs(sheet, study, [*declared, *seen], is_export=self._table.is_export)
        self._needed = study.derived.sources(study.needed_outputs, given)
        self._named = named = [*(self._needed | study.derived.sources(dict.fromkeys(declared, ""), given))]
        # The study works these out itself, so a stale or rounded copy must not be kept.
        self._not_outputs = {*(study.derived.formulas.keys() - given - set(named)), DURATION}
        known = [*dict.fromkeys([*named, *(name for name in (*seen, *study.derived.mentioned) if name in given)])]
        everywhere = range(len(texts))
        # In an export the outputs come last, and may share their names with inputs.
        ends = [at + 3 for at in everywhere if tuple(texts[at : at + 3]) == _OWN and texts[0] == "run"]
        self._exported = bool(ends) and set(study.inputs) <= set(texts[1 : ends[0] - 3]) <= {
            *study.inputs,
            *seen_inputs,
        }
        if self._exported:
            self._places = find_columns(sheet, [*study.inputs, *_OWN], everywhere[: ends[0]])
            self._outputs = {name: texts.index(name, ends[0]) for name in known if name in texts[ends[0] :]}
            rest = [at for at in everywhere[ends[0] :] if at not in self._outputs.values()]
            self._outputs |= find_columns(sheet, [name for name in named if name not in self._outputs], rest)
            self._spare = [at for at in rest if at not in self._outputs.values()]
        else:
            known = [name for name in known if name in named or name not in study.inputs]
            self._places = find_columns(sheet, [*dict.fromkeys([*study.inputs, *_OWN, *known])], everywhere)
            self._outputs = {name: self._places[name] for name in known if name in self._places.keys() - set(_OWN)}
            self._spare = [at for at in everywhere if at not in self._places.values() and texts[at] not in seen_inputs]

    def read(self) -> RunTable:
        block = next(InputColumns(self._sheet, self._study.inputs, self._places).blocks(MAX_RUNS + 1), None)
        if block is None:
            raise StudyError(f"{self._sheet.place}: there are no rows below the header. Add a row for each run.")
        if len(block.rows) > MAX_RUNS:
            raise StudyError(f"{self._sheet.place}: a study holds at most {MAX_RUNS:,} runs. Import fewer rows.")
        block = self._without_unfinished(block)
        self._table.has_seeds = "seed" in self._places
        self._table.inputs = [name for name in self._study.inputs if name in self._places]
        inputs, statuses = block.inputs(gaps=True), self._statuses(block)
        failed = {row for row, status in enumerate(statuses) if status not in (None, Status.OK, Status.PENDING)}
        self._adopt_outputs(block, failed, may_decide=None in statuses and not self._outputs)
        outputs = {name: self._numbers(block, at, failed) for name, at in self._outputs.items()}
        seeds, causes = self._seeds(block), self._texts(block, "cause")
        for row, (number, _) in enumerate(block.rows):
            values = {name: value for name, column in outputs.items() if (value := column[row]) is not None}
            outcome = self._outcome(block, row, statuses[row], unguard(causes[row]), values)
            record = Record({name: column[row] for name, column in inputs.items()}, seeds[row], outcome)
            untouched = outcome.status is Status.PENDING and not self._table.is_export
            (self._table.untouched if untouched else self._table.rows)[number] = record
        self._table.numbers = self._run_numbers(block.without(self._table.untouched))
        used = {*self._places.values(), *self._outputs.values(), *self._status_columns}
        headings = [heading.text for heading in self._sheet.headings]
        self._table.outputs = {name: headings[at] for name, at in self._outputs.items()}
        self._table.ignored = [text for at, text in enumerate(headings) if at not in used and text not in ("", "run")]
        return self._table

    def _texts(self, block: Block, name: str) -> list[str]:
        return list(block.cells[self._places[name]]) if name in self._places else [""] * len(block.rows)

    def _without_unfinished(self, block: Block) -> Block:
        """Such rows may lack inputs, and their outputs are not final."""
        named = [at for at in self._spare if is_status_name(self._sheet.headings[at].name)]
        columns = [self._places["status"]] if "status" in self._places else named
        self._table.unfinished = [
            number
            for row, (number, _) in enumerate(block.rows)
            if any(is_unfinished(block.cells[at][row]) for at in columns)
        ]
        return block.without(set(self._table.unfinished))

    def _run_numbers(self, block: Block) -> dict[int, int]:
        column = next((at for at, heading in enumerate(self._sheet.headings) if fold(heading.text) == "run"), None)
        cells = () if column is None else zip(block.rows, block.cells[column], strict=True)
        return {row[0]: run for row, cell in cells if (run := _whole(cell)) is not None}

    def _statuses(self, block: Block) -> list[Status | None]:
        if "status" in self._places:
            return read_statuses(block, self._places["status"])
        spare = [at for at in self._spare if not is_bookkeeping(self._sheet.headings[at].name)]
        statuses, self._status_columns = find_statuses(block, spare)
        self._spare = [at for at in self._spare if at not in self._status_columns]
        return statuses

    def _adopt_outputs(self, block: Block, failed: Collection[int], *, may_decide: bool) -> None:
        """Keep further columns of numbers as outputs. One that `may_decide` what crashed is not dropped for a typo."""
        for at in self._spare:
            heading, notation = self._sheet.headings[at], block.notation(at)
            name = heading.text if self._exported else heading.name
            is_no_output = is_bookkeeping(name) or fold(name) in map(fold, RESERVED_NAMES)
            is_ours = heading.text in self._not_outputs or name in self._not_outputs
            if not name or is_ours or name in self._outputs or (is_no_output and not self._exported):
                continue
            numbers = words = 0
            for row, cell in enumerate(block.cells[at]):
                try:
                    notation.read(cell)
                    numbers += 1
                except AmbiguousNumber:
                    numbers += 1
                except ValueError:
                    words += not (row in failed or is_gap(cell) or status_of(cell) is Status.CRASHED)
            if numbers and (not words or (may_decide and numbers >= words)):
                self._outputs[name] = at

    def _numbers(self, block: Block, column: int, failed: Collection[int]) -> list[float | None]:
        """None for an empty cell. In a row that `failed`, a formula may show any error."""
        notation, numbers = block.notation(column), list[float | None]()
        if plain := notation.read_plain(block.cells[column]):
            return list(plain)
        for row, cell in enumerate(block.cells[column]):
            try:
                numbers.append(None if is_gap(cell) else notation.read(cell))
            except ValueError as error:
                if isinstance(error, AmbiguousNumber) or not (row in failed or status_of(cell) is Status.CRASHED):
                    raise block.fault(row, column, error) from None
                numbers.append(math.nan)
        return numbers

    def _seeds(self, block: Block) -> list[int | None]:
        seeds: list[int | None] = []
        for row, cell in enumerate(self._texts(block, "seed")):
            if not is_gap(cell) and _whole(cell) is None:
                raise block.fault(row, self._places["seed"], f"found {cell[:60]!r}. Write a whole number, or nothing")
            seeds.append(_whole(cell))
        return seeds

    def _outcome(self, block: Block, row: int, status: Status | None, cause: str, values: dict[str, float]) -> Outcome:
        number, cells = block.rows[row]
        if values and (cut := [at for at in self._outputs.values() if at >= len(cells)]):
            raise block.fault(row, min(cut), "the row ends before this column. Complete it, with a cell for each")
        named = [name for name in self._named if name in self._outputs]
        if status is Status.PENDING and values.keys() & set(named or self._outputs):
            status = None  # A row from `ask`, with its outputs filled in.
        if status in (None, Status.OK):
            self._check_columns(number)
        if status is None:
            bad = self._failed_output(block, row, named, values)
            status = Status.CRASHED if bad else Status.OK
            if bad:
                self._table.inferred.add(number)
                cause = cause or (f"output {bad} is not a finite number" if bad in values else f"missing output {bad}")
        return Outcome(status, cause, {name: value for name, value in values.items() if math.isfinite(value)})

    def _check_columns(self, number: int) -> None:
        for name, key in self._needed.items():
            if name not in self._outputs:
                others = [self._sheet.headings[at].text for at in self._spare]
                raise StudyError(
                    f"{self._sheet.place}: no column is named '{name}', which {key} needs for row {number}. "
                    + (suggest(name, others) if others else "Add it.")
                )

    def _failed_output(self, block: Block, row: int, named: list[str], values: dict[str, float]) -> str | None:
        """The output that shows a row with no status to be a crash. Those that the study names decide, if any."""
        if not self._outputs:
            raise StudyError(
                f"{self._sheet.place}: nothing says whether row {block.rows[row][0]} ran. "
                "Give it ok or crashed in a column named status, or add a column of output that is empty for crashes."
            )
        deciding = named or list(self._outputs)
        undefined = [name for name in deciding if not math.isfinite(values.get(name, 0.0))]
        empty = [name for name in deciding if name not in values]
        if empty and values and not (named or undefined):
            why = f"it is empty while '{next(iter(values))}' is not, so the run may or may not have crashed"
            raise block.fault(row, self._outputs[empty[0]], f"{why}. Say ok or crashed in a column named status")
        return next(iter(undefined + empty), None)


def _whole(cell: str) -> int | None:
    """Spreadsheets may write a long whole number with an exponent, or with marks between its thousands."""
    if re.fullmatch(r"\d{1,3}(\D)\d{3}(\1\d{3})+", cell):
        cell = re.sub(r"\D", "", cell)
    if not re.fullmatch(r"[-+]?\d{1,19}([.,]0{1,2}|([.,]\d+)?[eE]\+?\d\d?)?", cell):
        return None
    number = Decimal(cell.replace(",", "."))
    return int(number) if number == int(number) and abs(number) < 2**63 else None
