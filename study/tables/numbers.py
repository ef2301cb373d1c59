"""Numbers as Fortran and C programs print them."""

import math
import re

# An exponent of three digits loses its letter in Fortran: 0.57-104.
NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+)[-+]\d{3}(?![\d.])|(?:\d+\.?\d*|\.\d+)(?:[EeDdQq][-+]?\d+)?)"
_FINITE = re.compile(NUMBER)
# Microsoft's C library fits 1.#INF and 1.#IND to the format: 1.#INF00e+000, or 1.#J with two decimals.
_NOT_FINITE = re.compile(r"[-+]?(?:inf(?:inity)?|1\.#inf[\w+-]*|(?P<nan>nan[qs]?(?:\(\w*\))?|1\.#[\w+-]+))", re.I)


class AmbiguousNumber(ValueError):
    """The text could stand for more than one number. The message gives the mend."""


class BrokenNumber(ValueError):
    """The program failed to write the number: its field overflowed, or it was cut off."""


def parse_number(text: str) -> float | None:
    """The number that `text` is, which may be NaN or infinite; None if it is not one."""
    text = text.strip().replace("\u2212", "-")
    if _FINITE.fullmatch(text):
        try:
            return float(text)
        except ValueError:
            return float(re.sub(r"[DdQq]|(?<=[\d.])(?=[-+])", "e", text))
    if word := _NOT_FINITE.fullmatch(text):
        return math.nan if word["nan"] else -math.inf if text[0] == "-" else math.inf
    return None
