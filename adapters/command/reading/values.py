"""The numbers that a rule finds, what can be wrong with them, and how they become one."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from shoalmap.study.tables.numbers import BrokenNumber


class Absent(ValueError):
    """The run did not write the output."""


class OutsideWindow(Absent):
    """The table has numbers, but none in the rule's window."""


class Inapplicable(ValueError):
    """The rule cannot apply to the file, or could mean several numbers. The message gives the mend."""


class Fault(Exception):
    """Why a line gives no number. The class of `cause` says whose fault that is."""

    def __init__(self, cause: ValueError, line: int | None = None) -> None:
        self.cause, self.line = cause, line


def not_finite(value: float, line: int) -> Fault:
    return Fault(BrokenNumber("is NaN" if math.isnan(value) else "is infinite"), line)


@dataclass
class Found:
    """Finite numbers from one file, with the line of each. A line of 0 is not known."""

    values: array[float] = field(default_factory=lambda: array("d"))
    lines: array[int] = field(default_factory=lambda: array("q"))
    window_start: float | None = None
    """The first time that the rule's window keeps."""

    def add(self, value: float, line: int) -> None:
        if not math.isfinite(value):
            raise not_finite(value, line)
        self.values.append(value)
        self.lines.append(line)


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _rms(values: Sequence[float]) -> float:
    size = max(max(values), -min(values))
    if size and not 1e-100 < size < 1e100:  # Squares would overflow or vanish.
        return size * _rms(array("d", (value / size for value in values)))
    return math.sqrt(math.sumprod(values, values) / len(values))


def _std(values: Sequence[float]) -> float:
    return _rms(array("d", map((-_mean(values)).__add__, values)))


PICKERS: dict[str, Callable[[array[float]], int]] = {
    "first": lambda values: 0,
    "last": lambda values: len(values) - 1,
    "min": lambda values: values.index(min(values)),
    "max": lambda values: values.index(max(values)),
    "absmax": lambda values: values.index(max(max(values), min(values), key=abs)),
}
"""Reductions that keep one value: each gives its place."""
SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"mean": _mean, "sum": math.fsum, "rms": _rms, "std": _std}
