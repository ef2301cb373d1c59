"""Numbers as Fortran and C programs print and read them."""

import math
import re

from shoalmap.adapters.simulator import Crash

# An exponent of three digits loses its letter in Fortran: 0.57-104.
NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+)[-+]\d{3}(?![\d.])|(?:\d+\.?\d*|\.\d+)(?:[EeDdQq][-+]?\d+)?)"
_NOT_FINITE = re.compile(r"[-+]?(?:(?P<nan>nanq?(?:\(\w*\))?|1\.#(?:qnan|snan|ind)\d*)|inf(?:inity)?|1\.#inf\d*)", re.I)
_CUT_OFF = re.compile(r"[-+]?[\d.]*\d\.?(?:[EeDd][-+]?|[-+]\d{0,2})|[-+.]")


def parse_number(text: str) -> float | None:
    """The number that `text` is, which may be NaN or infinite; None if it is not one."""
    text = text.strip()
    if word := _NOT_FINITE.fullmatch(text):
        return math.nan if word["nan"] else math.inf
    if not re.fullmatch(NUMBER, text):
        return None
    return float(re.sub(r"[DdQq]|(?<=[\d.])(?=[-+])", "e", text))


def read_number(text: str, name: str) -> float:
    """`text` as the value of the output `name`, or a `Crash` that says what it is instead."""
    text = text.strip()
    number = parse_number(text)
    if number is not None:
        return number
    if not text:
        raise Crash(f"missing output {name}: its place is empty")
    if "**" in text:
        raise Crash(f"output {name} overflowed its field (*****)")
    if _CUT_OFF.fullmatch(text):
        raise Crash(f"cut-off output {name}: the number ends early")
    raise Crash(f"missing output {name}: found '{text[:40]}', not a number")
