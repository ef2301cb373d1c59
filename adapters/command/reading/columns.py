"""`column`: the numbers in one column of a table, in the blocks and the window that the rule asks for."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import compress, islice
from pathlib import Path

from shoalmap.adapters.command.reading.labels import label_pattern
from shoalmap.adapters.command.reading.values import Absent, Fault, Found, Inapplicable, OutsideWindow, not_finite
from shoalmap.study.errors import suggest
from shoalmap.study.spec.reading import LOG, ReadRule, Window
from shoalmap.study.tables.blocks import Block, Query, Rows, ShortRow
from shoalmap.study.tables.cells import Notation, is_gap
from shoalmap.study.tables.failures import FAILED_ROW, is_failed
from shoalmap.study.tables.numbers import AmbiguousNumber, BrokenNumber
from shoalmap.study.tables.scales import read_scaled
from shoalmap.study.tables.scanning import Scanner
from shoalmap.study.tables.text import WHOLE, Stretch, stretches

_FAULTS_KEPT = 1000


class _Series:
    """One block's column. A row that gives no number is NaN here, and is at fault only if the rule uses it."""

    def __init__(self, block: Block, rule: ReadRule) -> None:
        self.block, self._rule = block, rule
        self._notation = Notation.with_decimal(rule.decimal) if rule.decimal else block.notation
        self.values, self.lines, self.times = array("d"), array("q"), array("d")
        self.faults: dict[int, ValueError] = {}
        """By line."""
        self.gaps = self.words = 0
        self.final_gaps = 0
        self.cut: Fault | None = None
        """Why the table's end cannot be read."""
        self._maybe_totals: list[Rows] = []
        self._first_column_has_gaps = False

    def extend(self, rows: Rows) -> None:
        """Rows that lack their first cell are held back, until it is clear that other rows do so too."""
        if rows.fault and not rows.cells:
            self.cut = Fault(rows.fault, rows.line)
            return
        self._maybe_totals.append(rows)
        is_few = len(self._maybe_totals) <= len(self.values) + self.gaps
        if rows.lacks_first_cell and is_few and not self._first_column_has_gaps:
            return
        for held in self._maybe_totals:
            self._first_column_has_gaps |= held.lacks_first_cell
            self._add(held)
        self._maybe_totals.clear()

    def fault_in_totals(self) -> Fault | None:
        """The rows that are still held back are rightly left out only if they hold the column's sum or mean."""
        for rows in self._maybe_totals:
            if is_failed(rows.cells[0]):
                return Fault(BrokenNumber(FAILED_ROW), rows.line)
            if not _sums_up(self._number(rows.cells[0], rows.line), self.values):
                why = (
                    "this row has no first cell, so it may be a row of the table or a summary below it. Have it "
                    "written with a number in that cell or with a word such as total, or end the rule's window above it"
                )
                return Fault(Inapplicable(why), rows.line)
        return None

    def _add(self, rows: Rows) -> None:
        lines: Iterable[int] = range(rows.line, rows.line + len(rows.cells))
        cells, times = rows.cells, rows.times
        is_short = isinstance(rows.fault, ShortRow)
        self.cut = Fault(rows.fault, rows.line) if rows.fault and is_short else None
        numbers = None if rows.fault and not is_short else self._notation.read_plain(cells)
        if rows.fault and not is_short:
            numbers = [self._failed(rows.line, rows.fault)]
        elif numbers is None:
            filled = [not is_gap(cell.strip()) for cell in cells]
            self.gaps += filled.count(False)
            if not any(filled):
                self.final_gaps += len(cells)
                return
            lines, cells, times = (
                list(compress(lines, filled)),
                list(compress(cells, filled)),
                list(compress(times, filled)),
            )
            numbers = self._notation.read_plain(cells) or list(map(self._number, cells, lines, strict=True))
            self.final_gaps = filled[::-1].index(True)
        else:
            self.final_gaps = 0
        self.values.extend(numbers)
        self.lines.extend(lines)
        if times:
            self.times.extend(self._notation.read_plain(times) or [self._time(cell, rows) for cell in times])

    def _read(self, cell: str) -> float:
        cell = cell.strip()
        try:
            if not cell.startswith("*"):
                return self._notation.read(cell)
        except AmbiguousNumber:
            raise Inapplicable(
                f"in '{cell}' the mark may be a decimal mark, or one between thousands. "
                'Add decimal: "," or decimal: "."'
            ) from None
        except ValueError:
            pass
        if marked := re.match(r"[-+]?[\d.]+,[\d.,]+", cell):
            cell = repr(self._read(marked[0])) + cell[marked.end() :] if marked[0] != cell else ""
        number = read_scaled(cell, self._rule.suffix)
        if number is None and re.match(r"\W+\d", cell):
            raise Inapplicable(f"the cell '{cell[:40]}' is not a plain number. Read it with a regex")
        if number is None:
            self.words += 1
            raise Absent(f"column {self._rule.column!r} holds '{cell[:40]}', not a number,")
        if number.unit not in ("", "%") or re.search(r"\d\s+[-+.\d]", cell):
            raise Inapplicable(
                f"the cell '{cell[:40]}' holds more than a number. If that is a unit, add suffix: unit or suffix: si. "
                "If messages mix with the table, have it written to a file of its own"
            )
        return number.value

    def _number(self, cell: str, line: int) -> float:
        try:
            return self._read(cell)
        except ValueError as error:
            return self._failed(line, error.with_traceback(None))

    def _failed(self, line: int, error: ValueError) -> float:
        if len(self.faults) > _FAULTS_KEPT:
            self.faults.popitem()
        self.faults[line] = error
        return math.nan

    def _time(self, cell: str, rows: Rows) -> float:
        with suppress(ValueError):
            return math.nan if is_failed(cell.strip()) else self._read(cell)
        why = Inapplicable(f"the window's column holds '{cell[:40]}', not a number. Name another in window.column")
        raise Fault(rows.fault or why, rows.line)

    @property
    def ends_empty(self) -> bool:
        """Whether values stop before the rows do, in a column that is not just filled once, or now and then."""
        if len(self.values) == 1 and self.final_gaps > 2:
            return False
        return self.final_gaps > 0 and self.gaps - self.final_gaps < max(2, len(self.values) / 2)


def _sums_up(value: float, values: array[float]) -> bool:
    """Whether `value` is the sum or the mean of `values`, as far as rounded cells can show. Forces may sum to 0."""
    noise = 1e-5 * max(map(abs, values), default=0)
    return any(math.isclose(value * count, sum(values), rel_tol=5e-3, abs_tol=noise) for count in (1, len(values)))


def in_column(rule: ReadRule, path: Path) -> Found:
    assert rule.column is not None
    title = None if rule.after is None else re.compile(label_pattern(rule.after))
    query = Query(rule.column, title, (rule.window.column or "") if rule.window else None)
    if path.stat().st_size > WHOLE and _may_start_at_the_end(rule):
        with suppress(Fault):
            if blocks := _blocks(rule, query, list(islice(stretches(path, backward=True), 2))[::-1]):
                return _values(rule, _chosen(rule, blocks))
    if blocks := _blocks(rule, query, stretches(path)):
        return _values(rule, _chosen(rule, blocks))
    raise _why_no_column(rule, query, path)


def _may_start_at_the_end(rule: ReadRule) -> bool:
    return rule.reduce == "last" and rule.block != "first" and (isinstance(rule.column, str) or rule.after is not None)


def _blocks(rule: ReadRule, query: Query, parts: Iterable[Stretch]) -> list[_Series]:
    scanner = Scanner(query)
    blocks = _without_sentences(list(_series(rule, scanner.scan(parts))), rule)
    misfit = scanner.misfit
    if misfit and misfit.fault and (not blocks or misfit.line > blocks[-1].block.line):
        raise Fault(misfit.fault, misfit.line)
    if (
        blocks
        and scanner.empty_title is not None
        and scanner.empty_title > blocks[-1].block.line
        and rule.block != "first"
    ):
        raise Fault(Absent(f"no rows follow the last '{rule.after}'"))
    return blocks


def _series(rule: ReadRule, found: Iterable[Rows]) -> Iterator[_Series]:
    series = None
    for rows in found:
        if series is None or rows.block is not series.block:
            assert rows.block
            yield (series := _Series(rows.block, rule))
        if not series.block.fault:
            series.extend(rows)


def _without_sentences(blocks: list[_Series], rule: ReadRule) -> list[_Series]:
    """A sentence with a number in it can look like a table of one row."""
    clear = [one for one in blocks if not one.block.is_doubtful]
    if clear and isinstance(rule.column, str):
        return clear
    longer = [one for one in blocks if not one.block.is_doubtful or one.block.rows > 1]
    return longer or [one for one in blocks if one.block.layout.columns or rule.after is not None]


def _chosen(rule: ReadRule, blocks: list[_Series]) -> list[_Series]:
    which = rule.block or ("last" if rule.after is not None else None)
    first, last = blocks[0].block, blocks[-1].block
    if rule.after is None and rule.block is None and len(blocks) > 1:
        kinds = {(one.block.layout.width, *one.block.layout.names) for one in blocks}
        is_mixed = isinstance(rule.column, int) and (len(kinds) > 1 or not first.layout.columns)
        where = f"{len(blocks)} tables have column {rule.column!r}, the first at line {first.line} and the last here"
        if is_mixed or len({one.block.layout.title for one in blocks} - {""}) > 1:
            raise Fault(
                Inapplicable(f"{where}, and they are not alike. Give the title of one in `after`, or add block: last"),
                last.line,
            )
        if rule.reduce not in ("first", "last"):
            raise Fault(
                Inapplicable(f"{where}. Add block: last for the {rule.reduce} of the last one, or block: all"),
                last.line,
            )
    if which == "first" or (which != "last" and rule.reduce == "first" and rule.window is None):
        return blocks[:1]
    return blocks[-1:] if which == "last" or (rule.reduce == "last" and rule.window is None) else blocks


def _values(rule: ReadRule, blocks: list[_Series]) -> Found:
    for series in blocks:
        if series.block.fault:
            raise Fault(series.block.fault, series.block.line)
        if series.words == len(series.values) > 1:
            raise Fault(
                Inapplicable(f"column {rule.column!r} holds words, not numbers. Choose another"), series.block.line
            )
    last = blocks[-1]
    reaches_the_end = rule.reduce != "first" and not (
        rule.window and rule.window.to is not None and last.times and last.times[-1] >= rule.window.to
    )
    if reaches_the_end and last.cut:
        raise last.cut
    for series in blocks if reaches_the_end else blocks[:-1]:
        if doubt := series.fault_in_totals():
            raise doubt
    if reaches_the_end and last.ends_empty:
        raise Fault(Absent(f"column {rule.column!r} is empty in the last row"))
    found, span = Found(), rule.window and _span(rule.window, last.times[-1] if last.times else 0.0)
    for series in blocks:
        kept = span and _within(span, series)
        for whole, part in ((found.values, series.values), (found.lines, series.lines)):
            whole.extend(part if kept is None else compress(part, kept))  # type: ignore[arg-type]
    if not any(one.values for one in blocks):
        raise Fault(Absent(f"column {rule.column!r} is empty"))
    if not found.values:
        raise Fault(OutsideWindow("no row lies in the window"))
    if rule.reduce in ("first", "last"):
        at = 0 if rule.reduce == "first" else -1
        found = Found(array("d", [found.values[at]]), array("q", [found.lines[at]]))
    if not math.isfinite(sum(found.values)):
        for value, line in zip(found.values, found.lines, strict=True):
            if math.isnan(value) and (fault := next((one.faults[line] for one in blocks if line in one.faults), None)):
                raise Fault(fault, line)
            if not math.isfinite(value):
                raise not_finite(value, line)
    found.window_start = span[0] if span else None
    return found


def _span(window: Window, end: float) -> tuple[float, float]:
    """The first and last times to keep of a table that ends at the time `end`."""
    low = -math.inf if window.start is None else window.start
    if window.last is not None:
        low = max(low, end - window.last - 1e-12 * abs(end))
    return low, math.inf if window.to is None else window.to


def _within(span: tuple[float, float], series: _Series) -> list[bool]:
    """A solver that diverges may make its time NaN too. Such a row cannot be left out, unless the window has closed."""
    low, high = span
    if not math.isfinite(sum(series.times)):
        for time, line in zip(series.times, series.lines, strict=True):
            if not math.isfinite(time):
                raise Fault(BrokenNumber("has a row whose time is not a finite number"), line)
            if time >= high:
                break
    return [low <= time <= high for time in series.times]


def _why_no_column(rule: ReadRule, query: Query, path: Path) -> Fault:
    """A file whose table is whole and lacks the column shows a wrong rule. A log may have ended before its table."""
    name = str(rule.column)
    blocks = {rows.block: None for rows in Scanner(Query(1, query.title)).scan(islice(stretches(path), 1))}
    tables = [block for block in blocks if block and (block.rows > 1 or not block.is_doubtful)]
    kinds = {tuple(filter(None, block.layout.names)): block for block in tables}
    names = list(dict.fromkeys(name for kind in kinds for name in kind))
    is_misspelt = get_close_matches(name.casefold(), map(str.casefold, names), cutoff=0.75)
    is_the_table = len(kinds) == 1 and (rule.file != LOG or rule.after is not None or tables[0].line <= 3)
    if isinstance(rule.column, str) and tables and (is_misspelt or (is_the_table and (names or tables[0].rows > 1))):
        if not names:
            return Fault(
                Inapplicable("the table has no header that fits its rows. Give the column's number, as in column: 2"),
                tables[0].line,
            )
        mend = suggest(name, names[:40])
        return Fault(Inapplicable(f"no column is named '{name}'. {mend}"), tables[0].line)
    under = "" if rule.after is None else f" under '{rule.after}'"
    return Fault(Absent(f"no rows of a column {rule.column!r}{under} are"))
