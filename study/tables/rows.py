"""One line of a table in text: whether it is a rule, a comment or a row, and its cells."""

import csv
import re

from shoalmap.study.tables.cells import is_gap
from shoalmap.study.tables.numbers import parse_number

SPACES = " "
"""As a separator, any run of spaces and tabs."""
MARKS = ";|\t,"


_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|[%!@]|//)")  # #N/A and #REF! are cells.
_RULE = re.compile(r"[-=_+|:;,~\s\u2500-\u257f]*")
_STARTS_AS_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d|\*\*")
# Fields of fixed width touch where a number is negative, or too wide and so replaced by stars.
# A pattern that starts with the sign itself is found several times faster than one that starts by looking behind.
_TOUCHING_SIGNS = {sign: re.compile(rf"\{sign}(?<=\d.)(?=\d*\.\d)") for sign in "-+"}
_TOUCHING_STARS = re.compile(r"(?<=\d)(?=\*\*)|(?<=\*\*)(?=[-+.\d])")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_GROUP = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|(?:[^\s()\[\]]+,\s+)*[^\s()\[\]]+")


def is_rule(line: str) -> bool:
    """Whether the line is empty, or holds nothing but dashes, bars and the like."""
    return _RULE.fullmatch(line) is not None


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_value(cell: str) -> bool:
    """Whether the cell is a number or stands in the place of one, as NaN, N/A and stars do."""
    return bool(_STARTS_AS_NUMBER.match(cell)) or is_gap(cell) or parse_number(cell) is not None


def count_words(cells: list[str]) -> int:
    return len(cells) - sum(map(is_value, cells))


def split_row(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = part_touching(loosen(line))
        return [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
    if separator == "|":
        line = line.strip().removeprefix("|").removesuffix("|")
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip() for cell in line.split(separator)]
    return [cell.strip() for cell in next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))]


def loosen(text: str) -> str:
    """`text` with spaces for the brackets round vectors, and for bars and commas that stand between cells."""
    if "nan(" in text:
        text = re.sub(r"(?<=nan)\(\w*\)", "", text)  # -nan(ind) is one cell.
    for mark in ("(", ")", "[", "]", "|", ", ", ",\t"):
        if mark[0] in text:
            text = text.replace(mark, " " * len(mark))
    return text


def part_touching(text: str) -> str:
    for sign, touching in _TOUCHING_SIGNS.items():
        text = touching.sub(f" {sign}", text)
    return _TOUCHING_STARS.sub(" ", text) if "**" in text else text


def group_sizes(line: str) -> list[int]:
    """How many cells each item of a row has, where a vector `(1 2 3)` or a complex number `1, 2` is one item."""
    return [len(split_row(group, SPACES)) for group in _GROUP.findall(line)]


def spans(line: str) -> list[tuple[int, int]]:
    """Where each run of characters other than spaces starts and ends."""
    return [word.span() for word in re.finditer(r"\S+", line)]


def with_plain_bars(text: str) -> str:
    """`text` with the upright lines of a drawn box as bars."""
    return text if text.isascii() else text.replace("\u2502", "|").replace("\u2503", "|").replace("\u2551", "|")
