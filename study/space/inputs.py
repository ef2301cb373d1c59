"""One input of a study, and its place on the unit cube."""

import math
from functools import cache
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import PlainValidator, PositiveFloat, model_validator

from shoalmap.study.space.distributions import FARTHEST, Distribution
from shoalmap.study.spec.section import ANY_CASE, Section

MAX_INTEGER = 10**15
"""Floats hold every half step up to here, and each integer owns the half step on either side of it."""


def _scalar(value: Any) -> Any:
    if isinstance(value, str | bool | int) or (isinstance(value, Real) and math.isfinite(value)):
        return value
    raise ValueError(f"found {value!r}. Write one number or word here.")


Value = Annotated[float | int | str | bool, PlainValidator(_scalar, json_schema_input_type=float | str | bool)]
Point = dict[str, Any]


_PARAMETERS = ("mean", "sd", "shape", "scale", "a", "b")


class Tolerance(Section):
    """The normal scatter of what is made about what was chosen."""

    sd: PositiveFloat
    """Its standard deviation, in the input's units."""


class Input(Section):
    """A range (`low` and `high`), a list of `choices`, a fixed `value`, or a `distribution`."""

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
    was: Value | None = None
    """The value that it had in runs made before it was an input."""
    distribution: Annotated[Literal["normal", "lognormal", "gumbel", "weibull", "uniform", "beta"], ANY_CASE] | None = (
        None
    )
    """The input is not chosen, but drawn from this. `low` and `high` truncate it."""
    mean: float | None = None
    """Of a normal, lognormal or gumbel distribution, in the input's units and before any truncation."""
    sd: float | None = None
    """Its standard deviation, likewise."""
    shape: float | None = None
    """Of a weibull distribution."""
    scale: float | None = None
    """Of a weibull distribution."""
    a: float | None = None
    """The first exponent of a beta distribution between `low` and `high`."""
    b: float | None = None
    """Its second exponent."""
    tolerance: Tolerance | None = None
    """The input is chosen, and then made with this scatter."""
    worst_case: bool = False
    """The input is not chosen: a design must hold at every value of it."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.distribution:
            return self._check_distribution()
        if stray := [key for key in _PARAMETERS if getattr(self, key) is not None]:
            raise ValueError(
                f"{stray[0]} belongs to a distribution. Name one, as in {{distribution: normal, mean: 1, sd: 0.2}}, "
                "or for the scatter of a chosen input write tolerance: {sd: 0.01}."
            )
        ranged = self.low is not None or self.high is not None
        if ranged + (self.choices is not None) + (self.value is not None) != 1:
            raise ValueError("give exactly one of: low with high, choices, value, or distribution.")
        if ranged:
            self._check_range()
        elif self.log or self.integer:
            raise ValueError("log and integer apply to a range. Remove them, or give low and high.")
        if self.choices is not None and len(set(self.choices)) < max(2, len(self.choices)):
            raise ValueError(f"found choices {list(self.choices)}. List two or more, each once, or use value.")
        if self.worst_case and self.value is not None:
            raise ValueError("worst_case needs several values. Give low and high, or choices, in place of value.")
        if self.tolerance:
            self._check_tolerance(self.tolerance.sd)
        return self

    @model_validator(mode="after")
    def _was_is_a_value(self) -> Self:
        if self.was is not None:
            try:
                self.accept(self.was)
            except ValueError as error:
                raise ValueError(f"was: {error}.") from None
        return self

    def _check_distribution(self) -> Self:
        for key in ("choices", "value", "log", "integer", "tolerance", "worst_case"):
            if getattr(self, key) is not type(self).model_fields[key].default:
                raise ValueError(f"distribution and {key} do not go together. Remove one.")
        _distribution(self).check()
        return self

    def _check_tolerance(self, sd: float) -> None:
        if self.low is None or self.integer or self.worst_case:
            raise ValueError(
                "tolerance applies to a range that is chosen, and not of whole numbers. "
                "For an input that is not chosen, write {distribution: normal, mean: 1, sd: 0.01}."
            )
        if self.log and self.reach[0] <= 0:
            raise ValueError(
                f"a tolerance of {sd:g} could take it below 0, which its log scale cannot show. "
                f"Remove log, or raise low above {FARTHEST * sd:g}."
            )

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
        """`low` and `high` for a range, and for a distribution where nearly all of it lies."""
        if self.drawn_from:
            return self.drawn_from.bounds
        assert self.low is not None and self.high is not None
        return self.low, self.high

    @property
    def reach(self) -> tuple[float, float]:
        """The least and most that a run may be given. Rare draws and the scatter of a tolerance pass the bounds."""
        if self.drawn_from:
            return self.drawn_from.reach
        beyond = FARTHEST * self.tolerance.sd if self.tolerance else 0.0
        return self.bounds[0] - beyond, self.bounds[1] + beyond

    @property
    def drawn_from(self) -> Distribution | None:
        return _distribution(self) if self.distribution else None

    @property
    def numeric(self) -> bool:
        """Whether it is a range or a distribution."""
        return self.low is not None or self.distribution is not None

    @property
    def on_log_scale(self) -> bool:
        return self.drawn_from.skewed if self.drawn_from else self.log

    @property
    def chosen(self) -> bool:
        """Whether it is part of a design. A fixed input is."""
        return not (self.distribution or self.worst_case)

    @property
    def scattered(self) -> bool:
        """Whether chance has a say in its value."""
        return bool(self.distribution or self.tolerance)

    @property
    def width(self) -> int:
        """Columns on the unit cube: one for a range or two choices, one for each of more choices, none if fixed."""
        if self.choices is None:
            return int(self.value is None)
        return 1 if len(self.choices) == 2 else len(self.choices)

    def accept(self, given: Any) -> Any:
        """`given` as a plain value of this input. It may lie outside the bounds, since those can change."""
        if not self.numeric:
            options = self.choices or (self.value,)
            if given not in options:
                raise ValueError(f"found {given!r}, but it must be {' or '.join(map(repr, options))}")
            return options[options.index(given)]
        if not isinstance(given, Real) or not math.isfinite(given):
            raise ValueError(f"found {given!r}, which is not a finite number")
        number = float(given)
        if self.on_log_scale and number <= 0:
            raise ValueError(f"found {given!r}, but its log scale needs a value above 0")
        if self.integer and not number.is_integer():
            raise ValueError(f"found {given!r}, which is not a whole number")
        return int(number) if self.integer else number


@cache
def _distribution(spec: Input) -> Distribution:
    keys = {key: value for key in (*_PARAMETERS, "low", "high") if (value := getattr(spec, key)) is not None}
    return Distribution(str(spec.distribution), keys)
