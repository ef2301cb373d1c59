"""Tell a number that a spreadsheet has rounded from one that a person has changed."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from decimal import Decimal
from statistics import median_high
from typing import Any

ROUNDING = 1e-5
"""Unless told otherwise, spreadsheets save six digits or more."""


def same_value(one: Any, other: Any) -> bool:
    """Equal, or one is the other rounded to six digits or more."""
    if one == other or not (isinstance(one, float) and isinstance(other, float)):
        return bool(one == other)
    if not math.isclose(one, other, rel_tol=ROUNDING):
        return False
    return math.isclose(one, other, rel_tol=1e-12) or any(
        float(f"{one:.{digits}g}") == other or float(f"{other:.{digits}g}") == one for digits in range(6, 13)
    )


class Precision:
    """How many digits each column of a table keeps, as most of its cells show: a format applies to a whole column."""

    def __init__(self, cells: Iterable[tuple[Hashable, Any, Any]]) -> None:
        """Each cell is its column, its value, and the value that was exported there."""
        numbers = [cell for cell in cells if isinstance(cell[1], float) and isinstance(cell[2], float)]
        shown = defaultdict(list)
        for column, given, _ in numbers:
            shown[column].append(_shown(given))
        self._kept = {column: tuple(map(median_high, zip(*counts, strict=True))) for column, counts in shown.items()}
        rounded = [cell for cell in numbers if not same_value(*cell[1:]) and self.agrees(*cell)]
        # One short number alone is what a person typed.
        if len(rounded) < 2:
            self._kept = {}

    def agrees(self, column: Hashable, given: Any, exported: Any) -> bool:
        if same_value(given, exported):
            return True
        if column not in self._kept or not (isinstance(given, float) and isinstance(exported, float) and exported):
            return False
        decimals, digits = map(max, self._kept[column], _shown(given), strict=True)
        step = max(10.0**-decimals, 10.0 ** (Decimal(exported).adjusted() + 1 - digits))
        return abs(given - exported) <= 0.500001 * step


def _shown(number: float) -> tuple[int, int]:
    """The decimal places and the significant digits in its shortest spelling."""
    _, digits, exponent = Decimal(repr(number)).normalize().as_tuple()
    return max(0, -int(exponent)), len(digits)
