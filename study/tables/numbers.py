"""Numbers as Fortran and C programs print and read them."""

import math
import re

# An exponent of three digits loses its letter in Fortran: 0.57-104.
NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+)[-+]\d{3}(?![\d.])|(?:\d+\.?\d*|\.\d+)(?:[EeDdQq][-+]?\d+)?)"
_NOT_FINITE = re.compile(r"[-+]?(?:(?P<nan>nanq?(?:\(\w*\))?|1\.#(?:qnan|snan|ind)\d*)|inf(?:inity)?|1\.#inf\d*)", re.I)


def parse_number(text: str) -> float | None:
    """The number that `text` is, which may be NaN or infinite; None if it is not one."""
    text = text.strip()
    if word := _NOT_FINITE.fullmatch(text):
        return math.nan if word["nan"] else math.inf
    if not re.fullmatch(NUMBER, text):
        return None
    return float(re.sub(r"[DdQq]|(?<=[\d.])(?=[-+])", "e", text))
