"""One block of a table: which lines are its rows, and what each holds in the column that is sought."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shoalmap.study.tables.cells import Notation, fold, is_gap
from shoalmap.study.tables.failures import FAILED_ROW, is_count, is_failed, is_framed, tells_of_failure
from shoalmap.study.tables.headers import Heading, Layout
from shoalmap.study.tables.numbers import BrokenNumber, parse_number
from shoalmap.study.tables.rows import SPACES, count_words, is_rule, is_value, loosen, part_touching, spans, split_row

_NOT_IN_A_NUMBER = re.compile(r"[^-+.,:/\d\sEeDd]")
_EXPONENT = re.compile(r"[EeDd][-+]\d+$")
_SHORT_ROW = "is cut off: a row of the table is short"
_ROW_OR_REMARK = (
    "this line may be a row of the table, or a remark below it. If it shows that the run failed, put its words in "
    "crash_if. If not, end the rule's window above it, or have the table written to a file of its own"
)


class UnclearTable(ValueError):
    """The table is whole, but does not say which number is meant. The message gives the mend."""


@dataclass(frozen=True)
class Query:
    column: str | int
    """A name, or a number from 1."""
    title: re.Pattern[str] | None = None
    """Only the first table under each line that has this is read."""
    time: str | int | None = None
    """A second column to hand out. An empty name stands for the table's own column of time."""


@dataclass(frozen=True)
class Rows:
    """The cells of one column, from lines that follow each other."""

    block: Block | None
    line: int
    cells: Sequence[str]
    times: Sequence[str] = ()
    fault: ValueError | None = None
    """Why this one row cannot be read. With no cells, it counts only if no row follows."""
    lacks_first_cell: bool = False

    @classmethod
    def misfit(cls, line: int, names: int, cells: int) -> Rows:
        mend = "Give the column's number, as in column: 2"
        if cells > names:
            mend += ", or set LC_ALL: C under env if the solver writes decimal commas"
        return cls(
            None, line, [""], fault=UnclearTable(f"the header has {names} names and this row has {cells} cells. {mend}")
        )


class Step(NamedTuple):
    """How a row's first cell follows from those before it. All are false if that is not known."""

    forward: bool = False
    regular: bool = False
    """Forward, by at most twice the step before."""
    back: bool = False


class Block:
    def __init__(self, query: Query, layout: Layout, line: int, row: str, sample: str) -> None:
        """`row` is the first row, and `sample` some of the text that follows it."""
        self.layout, self.line, self.rows = layout, line, 0
        self.fault: UnclearTable | None = None
        """Why the query cannot apply to it."""
        self._separator, self._width = layout.separator, layout.width
        self._at, self._time_at, self._numbered = 0, None, False
        try:
            self._at = self._place(query.column, "column")
            self._time_at = (
                None if query.time is None else self._place(query.time or self._time_column(), "window.column")
            )
        except UnclearTable as fault:
            self.fault = fault
        cells = self._split(row)
        self._numbered, self._words = bool(cells[0]) and is_value(cells[0]), count_words(cells)
        self.first_cell = cells[self._at] if self._at < len(cells) else ""
        self.is_doubtful = self._separator == SPACES and (2 * self._words >= len(cells) or not self._numbered)
        """Its first row may be a sentence that has a number in it."""
        self.is_ordered = self._numbered
        """Whether the first column has only risen, or only fallen."""
        self.notation = self._notation(f"{row}\n{sample}")
        self._keys: list[float] = []
        self._whole_row, self._last_cell, self._fewest = row, "", len(cells)
        self._plain_width = 0

    def _place(self, column: str | int, key: str) -> int:
        layout = self.layout
        if isinstance(column, int):
            if column > layout.width:
                raise UnclearTable(
                    f"the table has {layout.width} columns, so there is no column {column}. Count from 1"
                )
            if layout.places(str(column)) not in ([], [range(column - 1, column)]):
                there = next((name for name, cells in layout.columns if column - 1 in cells), "")
                raise UnclearTable(
                    f"{key}: {column} may be the column that is named {column}, or the one named {there}. "
                    f'Put the name in quotes, as in {key}: "{column}"'
                )
            return column - 1
        numbers = [at + 1 for cells in layout.places(column) for at in cells]
        if not numbers:
            raise UnclearTable(
                f"{key}: no column is named '{column}'. Use one of: {', '.join(filter(None, layout.names))}"
            )
        if len(set(numbers)) > 1:
            raise UnclearTable(
                f"'{column}' names more than one number in each row: columns {', '.join(map(str, numbers))}. "
                f"Give the one that you want by its number, as in {key}: {numbers[0]}"
            )
        return numbers[0] - 1

    def _time_column(self) -> str | int:
        """The column named time, or else the first, unless another could be meant."""
        names = self.layout.names
        if exact := [name for name in names if fold(Heading.of(name).name) == "time"]:
            return exact[0]
        if others := [name for name in names[1:] if re.search(r"(?i:time)|^t$", Heading.of(name).name)]:
            raise UnclearTable(
                f"the window may lie along the first column or along '{others[0]}'. Name one in window.column"
            )
        return 1

    def _notation(self, sample: str) -> Notation:
        """Solvers write a decimal point, unless the rows or their semicolons show otherwise."""
        if "," not in sample or (self._separator == "," and '"' not in sample):
            return Notation(frozenset("."))
        rows = [self._split(line) for line in sample.split("\n")]
        cells = [cell for row in rows if len(row) >= self._width and count_words(row) <= self._words for cell in row]
        commas = self._separator == ";" and not any("." in cell for cell in cells)
        return Notation.of(cells) or Notation(frozenset("," if commas else "."))

    def _split(self, line: str) -> list[str]:
        cells = split_row(line, self._separator)
        if self._numbered and len(cells) == self._width > 1 and cells[0] == "*" and not is_framed(cells):
            cells[0] = "**"  # A field of one digit has overflowed. Elsewhere a single star is a remark.
        if len(cells) > self._width and self._separator != SPACES:
            if not any(cells[self._width :]):
                return cells[: self._width]
            if self._separator == "\t":
                return [cell for cell in cells if cell]
        if len(cells) < self._width and self._separator == SPACES and line.count("\t") == self._width - 1:
            return split_row(line, "\t")
        return cells or [""]

    def step_to(self, line: str) -> Step:
        key = _key_of(self._split(line)[0])
        if key is None or not self._keys or not self.is_ordered:
            return Step()
        step, before = key - self._keys[-1], self._keys[-1] - self._keys[0]
        if before < 0:
            step, before = -step, -before
        return Step(forward=step > 0, regular=0 < step <= 2 * before, back=step < 0)

    def _is_next(self, step: Step) -> bool:
        return step.regular or (step.forward and len(self._keys) < 2)

    def fits(self, line: str, *, whole: bool) -> bool:
        """Whether `line` has the shape of a row, or of one that was cut off."""
        cells = self._split(line)
        if not whole and len(cells) < self._width and self.step_to(line).forward:
            return not count_words(cells)
        wide_enough = len(cells) == self._width or (
            self._separator != SPACES and max(2, self._fewest) <= len(cells) < self._width
        )
        return wide_enough and self._starts_alike(cells) and count_words(cells) <= self._words

    def _starts_alike(self, cells: list[str]) -> bool:
        return is_value(cells[0]) or not self._numbered

    def take(self, line: str, number: int, whole: bool, *, adjoining: bool) -> Rows | None:
        """The row in `line`, or None if it is other text. It is `whole` if a line break ends it."""
        cells, width = self._split(line), self._width
        if not self._starts_alike(cells):
            return None
        words = count_words(cells) if self._separator == SPACES or len(cells) != width else 0
        step = self.step_to(line) if words > self._words or len(cells) != width else Step()
        is_next = self._is_next(step)
        is_sentence = words == len(cells) or (words > self._words + 1 and not is_value(cells[1]))
        if (words > self._words and not is_next) or is_sentence:
            return None
        if (
            len(cells) > width
            and count_words(cells[width:]) == len(cells) - width <= 2
            and words - self._words == len(cells) - width
        ):
            cells = cells[:width]  # A remark at the end of the row.
        fault: ValueError | None = None
        if len(cells) == width:
            self._whole_row = line
            fault = self._cut_short(cells) if not whole else None
        elif (
            (self.rows and not (adjoining or is_next or self.fits(line, whole=whole)))
            or (self._separator == SPACES and words != self._words and not is_value(cells[0]))
            or (self._separator != SPACES and len(cells) == 1 and not (self._numbered and step.forward))
        ):
            return None
        else:
            cells, fault = self._placed(line, cells, whole=whole, is_next=is_next)
        self._note(line, cells)
        return self._row(number, cells, fault)

    def _row(self, number: int, cells: list[str], fault: ValueError | None = None) -> Rows:
        times = () if self._time_at is None else [cells[self._time_at]]
        return Rows(self, number, [cells[self._at]], times, fault, lacks_first_cell=not (cells[0] or fault))

    def take_failed(self, line: str, number: int, *, after_text: bool) -> Rows | None:
        """The fault in a line that is not an ordinary row, if it is or may be the row of a step that failed."""
        cells = self._split(line)
        may_start_a_row = self._starts_alike(cells) or is_failed(cells[0]) or cells[0].startswith("*")
        if not may_start_a_row or len(cells) < 2 or is_framed(cells) or (step := self.step_to(line)).back:
            return None
        if len(cells) == self._width and (fault := self._fault_in_cells(cells, step, after_text=after_text)):
            return self._row(number, cells, fault)
        fault = self._fault_in_sentence(cells, step, after_text=after_text)
        return Rows(self, number, [], fault=fault) if fault else None

    def _fault_in_cells(self, cells: list[str], step: Step, *, after_text: bool) -> ValueError | None:
        """For a line that would be a row if it had numbers in place of its failed cells."""
        first, rest = cells[0], cells[1:]
        # A word that fills every column stands for their numbers, whatever it says.
        is_filled = len(rest) > len(set(rest)) == 1 and count_words(rest) and (step.forward or tells_of_failure(rest))
        sound = [] if is_filled else [cell for cell in cells if not is_failed(cell)]
        if count_words(sound) > self._words or first.casefold() == "no":
            return None
        fits, has_value = count_words(cells) <= self._words, cells[self._at] in sound
        is_all_failed = set(rest).isdisjoint(sound) and (fits or len(rest) > 1)
        if not has_value and (not after_text or self._is_next(step) or is_all_failed or is_failed(first)):
            return BrokenNumber(FAILED_ROW)
        return UnclearTable(_ROW_OR_REMARK) if fits and (not has_value or is_failed(first)) else None

    def _fault_in_sentence(self, cells: list[str], step: Step, *, after_text: bool) -> ValueError | None:
        """For a line with more words than a row has. Far below the table, only plain words of failure count."""
        first, rest = cells[0], cells[1:]
        fails, counts, is_next = tells_of_failure(rest), is_count(rest), self._is_next(step)
        if is_next and fails and not counts and not (after_text and is_value(rest[0])):
            return BrokenNumber(FAILED_ROW)
        is_nearly_a_row = (
            len(cells) == self._width > 2
            and count_words(cells) == self._words + 1
            and (is_value(first.removeprefix("*")) if self._numbered else fails)
        )
        may_be_a_row = is_next and fails if counts else step.regular or is_nearly_a_row or (step.forward and fails)
        return UnclearTable(_ROW_OR_REMARK) if may_be_a_row and not after_text else None

    def take_odd(self, line: str, number: int, following: str) -> Rows | None:
        """A row with a word for its first number. Unlike a line of totals, it has another row below it."""
        cells = self._split(line)
        is_row = self._separator != SPACES and len(cells) == self._width and cells != self.layout.names
        if not (
            is_row
            and cells[self._at]
            and is_value(cells[self._at])
            and not is_rule(following)
            and self.fits(following, whole=True)
        ):
            return None
        return self._row(number, cells)

    def _cut_short(self, cells: list[str]) -> BrokenNumber | None:
        """A file that ends within a number shows it, if the numbers above have exponents."""
        before, now = _EXPONENT.search(self._last_cell), _EXPONENT.search(cells[-1])
        same_form = self._last_cell.lstrip("-").find(".") == cells[-1].lstrip("-").find(".") == 1
        if (
            self._at == self._width - 1
            and before
            and same_form
            and len(now[0] if now else "") < len(before[0])
            and len(cells[-1].lstrip("-")) < len(self._last_cell.lstrip("-"))
        ):
            return BrokenNumber("is cut off: the file ends within a number")
        return None

    def _placed(
        self, line: str, cells: list[str], *, whole: bool, is_next: bool
    ) -> tuple[list[str], ValueError | None]:
        """The cells of a row that has too few or too many, in their columns if that can be told."""
        width = self._width
        padded = (cells + [""] * width)[:width]
        misfit = f"this row has {len(cells)} cells, and the table has {width} columns. "
        if len(cells) > width:
            return padded, UnclearTable(misfit + "If messages mix with the table, have it written to a file of its own")
        is_shortest = len(cells) < self._fewest or (not self.rows and not whole)
        if self._separator != SPACES:
            return padded, ShortRow() if is_shortest else None
        if len(cells) > 1 and all(map(is_gap, cells[1:])):
            return padded, None
        ends = [end for _, end in spans(self._whole_row)]
        mine = [end for _, end in spans(line)]
        if (
            whole
            and "  " in self._whole_row
            and len(ends) == width
            and len(mine) == len(cells)
            and set(mine) <= set(ends)
        ):
            placed = dict(zip(mine, cells, strict=True))
            ends_early = is_shortest and mine == ends[: len(mine)]
            return [placed.get(end, "") for end in ends], ShortRow() if ends_early else None
        if is_next or not whole:
            return padded, BrokenNumber(_SHORT_ROW)
        return padded, UnclearTable(misfit + "Read it with `after` or `regex`")

    def _note(self, line: str, cells: list[str]) -> None:
        self.rows += 1
        self._follow(cells[0])
        self._fewest, self._last_cell = min(self._fewest, len(self._split(line))), cells[-1]
        plain = self._plain_cells(line + "\n")[:-1]
        stripped = [cell.strip() for cell in plain]
        # Lines of the same form can then be split all at once.
        alike = stripped[: self._width] == cells[: len(plain)] and not any(stripped[self._width :])
        self._plain_width = len(plain) if alike and (self._separator != SPACES or len(plain) == self._width) else 0

    def _follow(self, cell: str) -> None:
        if (key := _key_of(cell)) is None:
            self.is_ordered = self.is_ordered and not cell
        elif not self._keys or key != self._keys[-1]:
            if len(self._keys) == 2 and (key > self._keys[1]) != (self._keys[1] > self._keys[0]):
                self.is_ordered = False
            self._keys = [*self._keys[-1:], key]

    def _plain_cells(self, text: str) -> list[str]:
        """The cells of whole lines, with a mark for the end of each line."""
        separator, text = self._separator, text.replace('"', "")
        if separator == SPACES:
            text = loosen(text)
            return (part_touching(text) if self._touches else text).replace("\n", " \0 ").split()
        if separator == "|":
            text = ("\n" + text).replace("\n|", "\n")[1:]
        return text.replace("\n", f"{separator}\0{separator}").split(separator)[:-1]

    @property
    def _touches(self) -> bool:
        return part_touching(self._whole_row) != self._whole_row

    def take_run(self, text: str, number: int) -> Rows | None:
        """All the lines in `text` at once, if they are rows of the same form as the last. This is the fast way."""
        if not self._plain_width:
            return None
        width, count = self._plain_width, text.count("\n")
        if self._fewest < self._width and self._separator in ",;\t":
            width = max(width, self._width)
            text = self._padded(text, width)
        cells, stride = self._plain_cells(text), width + 1
        if len(cells) != stride * count or cells[width::stride].count("\0") != count:
            return None

        def column(at: int) -> list[str]:
            return cells[at::stride] if at < width else [""] * count

        firsts, wanted = column(0), column(self._at)
        leading = "".join(firsts)
        if "#" in leading or "--" in leading or not {"", "-"}.isdisjoint(map(str.strip, firsts)):
            return None
        if not _are_values(wanted) or (self._numbered and not _are_values(firsts)):
            return None
        may_be_text = not (self._numbered and is_value(cells[-stride:][1]))
        if may_be_text and self._separator == SPACES and count_words(cells[-stride:-1]) != self._words:
            return None
        for cell in firsts[-2:]:
            self._follow(cell.strip())
        self.rows += count
        self._last_cell = cells[-2].strip()
        return Rows(self, number, wanted, () if self._time_at is None else column(self._time_at))

    def _padded(self, text: str, width: int) -> str:
        """`text` with the empty cells that its rows leave out. A line shorter than any earlier row stays short."""
        mark = self._separator
        if _NOT_IN_A_NUMBER.search(text.replace(mark, "")):
            return text  # A short line with words may be a message.
        endings = {marks: mark * (width - 1 - marks) + "\n" for marks in range(max(self._fewest - 1, 1), width)}
        return "".join([line + endings.get(line.count(mark), "\n") for line in text.split("\n")[:-1]])

    def unclear(self, number: int, why: str) -> Rows:
        return self._row(number, [""] * self._width, UnclearTable(f"this row {why}"))


def _key_of(cell: str) -> float | None:
    return parse_number(cell.replace(",", "."))


def _are_values(cells: list[str]) -> bool:
    return not _NOT_IN_A_NUMBER.search("".join(cells)) or all(is_value(cell.strip()) for cell in cells)


class ShortRow(BrokenNumber):
    """The row ends before all those above it did. That means a cut-off file only if it is the last."""

    def __init__(self) -> None:
        super().__init__(_SHORT_ROW)
