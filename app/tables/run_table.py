"""Read a table of runs that were made elsewhere: which columns are outputs, and what happened in each row."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.problem import MAX_RUNS, RESERVED_NAMES
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import AmbiguousNumber, fold, is_gap, unguard
from shoalmap.study.tables.sheets import Sheet, open_sheet
from shoalmap.tables.columns import Block, InputColumns, find_columns

_OWN = ("seed", "status", "cause")
_STATUS_WORDS = {
    word: status
    for status, words in {
        Status.OK: "ok okay success succeeded successful pass passed done complete completed converged finished ran",
        Status.CRASHED: "crashed crash fail failed failure diverged notconverged timeout timedout",
        Status.LOST: "lost cancelled canceled",
        Status.ERROR: "error",
        Status.PENDING: "pending queued running todo",
    }.items()
    for word in words.split()
}
_ANSWERS = {"yes": True, "y": True, "true": True, "1": True, "no": False, "n": False, "false": False, "0": False}
_BOOKKEEPING = re.compile(
    r"(run|case|job|test|sample|trial|row|batch|sim)?(id|no\.?|nr\.?|number|index|#)?"
    r"|date|day|timestamp|notes?|comments?|remarks?|unnamed:\d+"
)


@dataclass
class RunTable:
    place: str
    unread: list[str]
    rows: dict[int, Record] = field(default_factory=dict)
    """By the row's number."""
    outputs: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Both hold headings."""
    inferred: set[int] = field(default_factory=set)
    """Rows read as crashes because an output is empty or not finite."""
    untouched: dict[int, Record] = field(default_factory=dict)
    """Rows that `ask` wrote and nobody has filled in. They are not among `rows`."""


def read_runs(path: Path, study: Study, seen_outputs: Collection[str]) -> RunTable:
    """The runs in the file at `path`. `seen_outputs` are those that the study's earlier runs gave."""
    keys = study.simulator
    named = [*dict.fromkeys([*study.needed_outputs, *(keys.read if keys else ()), *(keys.plausible if keys else ())])]
    varying = [name for name, spec in study.inputs.items() if spec.width]
    with open_sheet(path, varying, [*named, *seen_outputs, *_OWN]) as sheet:
        return _Reader(sheet, study, named, seen_outputs).read()


class _Reader:
    def __init__(self, sheet: Sheet, study: Study, named: list[str], seen: Collection[str]) -> None:
        self._sheet, self._study, self._named = sheet, study, named
        self._table = RunTable(sheet.place, sheet.unread)
        texts = [heading.text for heading in sheet.headings]
        known, everywhere = [*dict.fromkeys([*named, *seen])], range(len(texts))
        # In an export the outputs come last, and may share their names with inputs.
        ends = [at + 3 for at in everywhere if tuple(texts[at : at + 3]) == _OWN and texts[0] == "run"]
        self._exported = bool(ends) and all(name in texts[: ends[0]] for name in study.inputs)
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
            self._spare = [at for at in everywhere if at not in self._places.values()]

    def read(self) -> RunTable:
        block = next(InputColumns(self._sheet, self._study.inputs, self._places).blocks(MAX_RUNS + 1), None)
        if block is None:
            raise StudyError(f"{self._sheet.place}: there are no rows below the header. Add a row for each run.")
        if len(block.rows) > MAX_RUNS:
            raise StudyError(f"{self._sheet.place}: a study holds at most {MAX_RUNS:,} runs. Import fewer rows.")
        inputs, statuses = block.inputs(), self._statuses(block)
        self._adopt_outputs(block, may_decide=None in statuses and not self._outputs)
        outputs = {name: self._numbers(block, at) for name, at in self._outputs.items()}
        seeds, causes = self._seeds(block), self._texts(block, "cause")
        for row, (number, _) in enumerate(block.rows):
            values = {name: value for name, column in outputs.items() if (value := column[row]) is not None}
            outcome = self._outcome(block, row, statuses[row], unguard(causes[row]), values)
            record = Record({name: column[row] for name, column in inputs.items()}, seeds[row], outcome)
            untouched = outcome.status is Status.PENDING and not self._exported
            (self._table.untouched if untouched else self._table.rows)[number] = record
        used = {*self._places.values(), *self._outputs.values()}
        headings = [heading.text for heading in self._sheet.headings]
        self._table.outputs = [headings[at] for at in self._outputs.values()]
        self._table.ignored = [text for at, text in enumerate(headings) if at not in used and text not in ("", "run")]
        return self._table

    def _texts(self, block: Block, name: str) -> list[str]:
        return list(block.cells[self._places[name]]) if name in self._places else [""] * len(block.rows)

    def _statuses(self, block: Block) -> list[Status | None]:
        if "status" not in self._places:
            return self._statuses_by_another_name(block)
        statuses = []
        for row, cell in enumerate(self._texts(block, "status")):
            if not is_gap(cell) and _status(cell) is None:
                why = f"found {cell[:60]!r}. Write ok, crashed, lost, error or pending"
                raise block.fault(row, self._places["status"], why)
            statuses.append(_status(cell))
        return statuses

    def _statuses_by_another_name(self, block: Block) -> list[Status | None]:
        """From a column such as `outcome` that holds status words, or one such as `crashed` that holds yes and no."""
        for at in self._spare:
            name, words = fold(self._sheet.headings[at].name), {fold(cell) for cell in block.cells[at]} - {""}
            if words and name in ("outcome", "result", "state") and all(map(_status, words)):
                meaning = {word: _status(word) for word in words}
            elif words and _status(name) in (Status.OK, Status.CRASHED) and words <= _ANSWERS.keys():
                ran = _status(name) is Status.OK
                meaning = {word: Status.OK if _ANSWERS[word] == ran else Status.CRASHED for word in words}
            else:
                continue
            self._places["status"] = at
            self._spare.remove(at)
            return [meaning.get(fold(cell)) for cell in block.cells[at]]
        return [None] * len(block.rows)

    def _adopt_outputs(self, block: Block, *, may_decide: bool) -> None:
        """Keep further columns of numbers as outputs. One that `may_decide` what crashed is not dropped for a typo."""
        for at in self._spare:
            heading, notation = self._sheet.headings[at], block.notation(at)
            name = heading.text if self._exported else heading.name
            is_bookkeeping = _BOOKKEEPING.fullmatch(fold(name)) or fold(name) in map(fold, RESERVED_NAMES)
            if not name or name in self._outputs or (is_bookkeeping and not self._exported):
                continue
            numbers = words = 0
            for cell in block.cells[at]:
                try:
                    notation.read(cell)
                    numbers += 1
                except AmbiguousNumber:
                    numbers += 1
                except ValueError:
                    words += not (is_gap(cell) or _status(cell) is Status.CRASHED)
            if numbers and (not words or (may_decide and numbers >= words)):
                self._outputs[name] = at

    def _numbers(self, block: Block, column: int) -> list[float | None]:
        """None for an empty cell."""
        notation, numbers = block.notation(column), list[float | None]()
        if plain := notation.read_plain(block.cells[column]):
            return list(plain)
        for row, cell in enumerate(block.cells[column]):
            try:
                numbers.append(None if is_gap(cell) else notation.read(cell))
            except ValueError as error:
                if _status(cell) is not Status.CRASHED:
                    raise block.fault(row, column, error) from None
                numbers.append(math.nan)
        return numbers

    def _seeds(self, block: Block) -> list[int | None]:
        seeds: list[int | None] = []
        for row, cell in enumerate(self._texts(block, "seed")):
            whole = re.fullmatch(r"([-+]?\d{1,19})(?:[.,]0{1,2})?", cell)
            if not is_gap(cell) and not (whole and abs(int(whole[1])) < 2**63):
                raise block.fault(row, self._places["seed"], f"found {cell[:60]!r}. Write a whole number, or nothing")
            seeds.append(int(whole[1]) if whole else None)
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
        for name, key in self._study.needed_outputs.items():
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


def _status(cell: str) -> Status | None:
    return _STATUS_WORDS.get(fold(cell).rstrip(".!"))
