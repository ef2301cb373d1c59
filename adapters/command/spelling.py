"""Write numbers so that Fortran and C programs read them as they were meant."""

import re
from typing import Any

LONGEST = 20
"""CalculiX reads only this many characters of a number, and so would drop the exponent of a longer one."""


class _Spelled(str):
    """Has no quotes around it when it stands in a list."""

    def __repr__(self) -> str:
        return str(self)


def shortened(value: Any) -> Any:
    """`value`, with each float in it that Python spells with more than `LONGEST` characters rounded to fit."""
    if type(value) in (list, tuple):
        return type(value)(map(shortened, value))
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    if not isinstance(value, float) or len(repr(value)) <= LONGEST:
        return value
    spellings = (re.sub(r"(?<=e[-+])0", "", f"{value:.{count}e}") for count in range(16, 0, -1))
    return _Spelled(next(text for text in spellings if len(text) <= LONGEST))


def fixed(value: float, width: int) -> str:
    """`value` right-aligned in `width` characters, with as many digits as fit. A float keeps its decimal point."""
    if isinstance(value, int | str):
        spellings = [str(value)]
    else:
        digits = range(17)
        spellings = [f"{value:#.{count}f}" for count in digits]
        spellings += [re.sub(r"E\+?(-?)0*(?=\d)", r"E\1", f"{value:#.{count}E}") for count in digits]
        spellings = [text for text in spellings if len(text) <= LONGEST]
        spellings.sort(key=lambda text: (abs(float(text) - value), len(text)))
    for text in spellings:
        if len(text) <= width and (isinstance(value, int | str) or abs(float(text) - value) <= 0.05 * abs(value)):
            return text.rjust(width)
    raise ValueError(f"{value!r} does not fit in {width} characters")
