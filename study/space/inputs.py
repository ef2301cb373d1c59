"""One input of a study, and its place on the unit cube."""

import math
from numbers import Real
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from shoalmap.study.spec.section import Section

MAX_INTEGER = 10**15
"""Floats hold every half step up to here, and each integer owns the half step on either side of it."""


def _scalar(value: Any) -> Any:
    if isinstance(value, str | bool | int) or (isinstance(value, Real) and math.isfinite(value)):
        return value
    raise ValueError(f"found {value!r}. Write one number or word here.")


Value = Annotated[float | int | str | bool, PlainValidator(_scalar, json_schema_input_type=float | str | bool)]
Point = dict[str, Any]


class Input(Section):
    """A range (`low` and `high`), a list of `choices`, or a fixed `value`."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    """Spread points evenly over the logarithm of the range."""
    integer: bool = False
    """Take whole numbers only."""
    choices: tuple[Value, ...] | None = None
    value: Value | None = None
    """Hold the input at this value."""
    unit: str | None = None
    """Shown beside the name in figures."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        ranged = self.low is not None or self.high is not None
        if ranged + (self.choices is not None) + (self.value is not None) != 1:
            raise ValueError("give exactly one of: low with high, choices, or value.")
        if ranged:
            self._check_range()
        elif self.log or self.integer:
            raise ValueError("log and integer apply to a range. Remove them, or give low and high.")
        if self.choices is not None and len(set(self.choices)) < max(2, len(self.choices)):
            raise ValueError(f"found choices {list(self.choices)}. List two or more, each once, or use value.")
        return self

    def _check_range(self) -> None:
        if self.low is None or self.high is None:
            raise ValueError(f"{'low' if self.low is None else 'high'} is missing. A range needs low and high.")
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g}). Swap them.")
        if self.low == self.high:
            raise ValueError(f"low equals high. To hold an input still, write {{value: {self.low:g}}}.")
        if self.log and self.low <= 0:
            raise ValueError(f"low is {self.low:g}, but a log scale needs it above 0. Raise it, or remove log.")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError(f"found {self.low:g} to {self.high:g}. An integer input needs whole bounds.")
        if self.integer and max(-self.low, self.high) > MAX_INTEGER:
            raise ValueError(
                f"found {self.low:g} to {self.high:g}, and the limit for an integer input is {MAX_INTEGER:g} "
                "on either side of 0. Narrow the range, or remove integer."
            )
        if math.isinf(self.high - self.low):
            raise ValueError(f"{self.low:g} to {self.high:g} is wider than a number can hold (1.8e308). Narrow it.")

    @property
    def bounds(self) -> tuple[float, float]:
        """`low` and `high`, for a range."""
        assert self.low is not None and self.high is not None
        return self.low, self.high

    @property
    def width(self) -> int:
        """Columns on the unit cube: one for a range or two choices, one for each of more choices, none if fixed."""
        if self.choices is None:
            return int(self.value is None)
        return 1 if len(self.choices) == 2 else len(self.choices)

    def accept(self, given: Any) -> Any:
        """`given` as a plain value of this input. It may lie outside the bounds, since those can change."""
        if self.low is None:
            options = self.choices or (self.value,)
            if given not in options:
                raise ValueError(f"found {given!r}, but it must be {' or '.join(map(repr, options))}")
            return options[options.index(given)]
        if not isinstance(given, Real) or not math.isfinite(given):
            raise ValueError(f"found {given!r}, which is not a finite number")
        number = float(given)
        if self.log and number <= 0:
            raise ValueError(f"found {given!r}, but its log scale needs a value above 0")
        if self.integer and not number.is_integer():
            raise ValueError(f"found {given!r}, which is not a whole number")
        return int(number) if self.integer else number
