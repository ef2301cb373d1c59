"""What a solver writes in a row when a step fails, and how that differs from a footer below its table."""

import math
import re

from shoalmap.study.tables.numbers import parse_number
from shoalmap.study.tables.rows import count_words

FAILED_ROW = "has a row that failed"
_FAILURE = r"diverg|fail|abort|crash|singular|overflow|exceed|undefined|invalid|unstable|(?:not?|non|un)[\W_]?converg"
_FAILED_CELL = re.compile(rf"\*+$|\W*(?:{_FAILURE}|(?-i:ERR(?:OR)?)\W*$)", re.IGNORECASE)
_FAILED_PHRASE = re.compile(rf"\b(?:{_FAILURE})|^\W*error\b", re.IGNORECASE)
_COUNTED = (
    "iter|iteration|step|timestep|cycle|increment|attempt|evaluation|row|line|record|point|sample|node|element|mode"
    "|case|warning|error|second|minute|hour"
)
_COUNT = re.compile(rf"(?:(?!max|no )\w+ )?(?:(?:{_COUNTED})(?:s|\(s\))|m?s|secs?)(?!\w)", re.IGNORECASE)


def is_failed(cell: str) -> bool:
    """Whether the cell is NaN, infinity, stars, or a word such as `diverged`."""
    return bool(_FAILED_CELL.match(cell)) or not math.isfinite(parse_number(cell) or 0)


def is_framed(cells: list[str]) -> bool:
    """Whether stars only decorate the line, as in `*** END ***`, or are the sides of a box."""
    return cells[0].startswith("*") and cells[0] == cells[-1] and len(set(cells)) > 1 and count_words(cells) > 0


def tells_of_failure(words: list[str]) -> bool:
    return _FAILED_PHRASE.search(" ".join(words)) is not None


def is_count(words: list[str]) -> bool:
    """Whether the number before `words` counts something, as in `4 time steps done`, and so starts no row."""
    return _COUNT.match(" ".join(words)) is not None
