"""Write numbers so that Fortran and C programs read them as they were meant."""

import re


def fixed(value: float, width: int) -> str:
    """`value` right-aligned in `width` characters, with as many digits as fit. A float keeps its decimal point."""
    if isinstance(value, int | str):
        spellings = [str(value)]
    else:
        digits = range(17)
        spellings = [f"{value:#.{count}f}" for count in digits]
        spellings += [re.sub(r"E\+?(-?)0*(?=\d)", r"E\1", f"{value:#.{count}E}") for count in digits]
        spellings.sort(key=lambda text: (abs(float(text) - value), len(text)))
    for text in spellings:
        if len(text) <= width and (isinstance(value, int | str) or abs(float(text) - value) <= 0.05 * abs(value)):
            return text.rjust(width)
    raise ValueError(f"{value!r} does not fit in {width} characters")
