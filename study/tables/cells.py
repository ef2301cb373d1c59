"""The text in a table's cells: names, numbers in any locale, and the guard against spreadsheet formulas."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from shoalmap.study.tables.numbers import AmbiguousNumber, parse_number

# A spreadsheet that splits on semicolons or tabs starts a new cell after each, so those places are guarded too.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""(?=[\s'"]*[=+\-@])"""

_GAPS = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "none"}
_UNDEFINED = {"#div/0!", "#num!"}
_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(rf"[-+]?\d*([.,])\d+{_EXPONENT}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def guard(text: str) -> str:
    """`text` with an apostrophe wherever a spreadsheet would see the start of a formula."""
    return re.sub(_CELL_START + _FORMULA, "'", text)


def unguard(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", text)


def fold(name: str) -> str:
    """What two spellings of a name share: no letter case, spaces or underscores."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=[^\W\d])", "", unicodedata.normalize("NFKC", name).casefold())


def is_gap(text: str) -> bool:
    """Whether the cell is empty, or holds one of the marks that people put for "no value"."""
    return text.casefold() in _GAPS


@dataclass(frozen=True)
class Notation:
    """The marks that some cells were seen to use, which settle what 1,234 and 1.234 mean."""

    decimal: frozenset[str] = frozenset()
    thousands: frozenset[str] = frozenset()

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        decimal, thousands = set(), set()
        for text in cells:
            if _EITHER.fullmatch(text):
                continue
            if found := _DECIMAL.fullmatch(text):
                decimal.add(found[1])
            elif found := _GROUPED.fullmatch(text):
                thousands.add(found[1])
        return cls(frozenset(decimal), frozenset(thousands))

    @classmethod
    def with_decimal(cls, mark: str) -> Self:
        return cls(frozenset(mark), frozenset(".,") - {mark})

    def __bool__(self) -> bool:
        return bool(self.decimal or self.thousands)

    def read(self, cell: str) -> float:
        """The number in `cell`, which may be NaN or infinite, or a `ValueError`."""
        text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        if either := _EITHER.fullmatch(text):
            mark = either[1]
            if mark in self.thousands and mark not in self.decimal:
                return float(text.replace(mark, ""))
            if mark in self.thousands or not (mark in self.decimal or self.thousands - {mark}):
                whole, fraction = text.replace(mark, ""), text.replace(mark, ".")
                raise AmbiguousNumber(
                    f"{cell!r} could be {whole} or {fraction}. Write {whole}, or add a digit: {text}0"
                )
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if text.casefold() in _UNDEFINED or text.startswith("***"):
            return math.nan
        if (number := parse_number(text.replace(",", "."))) is None:
            raise ValueError(f"found {cell[:60]!r}, which is not a number" if cell else "it is empty")
        return number

    def read_plain(self, cells: Sequence[str]) -> list[float] | None:
        """A quick way through a column whose numbers are all written in the simplest way. None for any other."""
        if self.thousands or len(self.decimal) != 1:
            return None
        text = "\0".join(cells)
        if "_" in text or ("," in self.decimal and "." in text):
            return None
        try:
            if "," in self.decimal or "D" in text:
                cells = (text.replace(",", ".") if "," in self.decimal else text).replace("D", "E").split("\0")
            return list(map(float, cells))
        except ValueError:
            return None
