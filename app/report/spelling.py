"""Numbers that stand side by side, on an axis or in a range, are all written in one style."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from shoalmap.study.space.inputs import Input

_LEAST_PLAIN, _PLAIN_BELOW = 1e-3, 1e5
_COMMON = 0.095
"""From here up, a probability reads best as a percentage."""


def alike(values: Iterable[Any], digits: int = 4) -> list[str]:
    """Either all are plain, as 0.5 and 2000 are, or all but zero have an exponent, as 5e5 and 1e6 do. Words stay."""
    values = list(values)
    if any(isinstance(value, str | bool) for value in values):
        return list(map(str, values))
    rounded = [
        Decimal(f"{value:.{digits}g}" if isinstance(value, float) else int(value)).normalize() for value in values
    ]
    plain = all(_LEAST_PLAIN <= float(abs(value)) < _PLAIN_BELOW for value in rounded if value)
    return [f"{value:{'f' if plain else 'e'}}".replace("e+", "e") if value else "0" for value in rounded]


def span(within: Sequence[Any], spec: Input | None = None, digits: int = 4) -> str:
    """Such as "5e5 to 1e6 Pa". For an input with choices, `within` lists some of them."""
    if spec and spec.choices:
        return " or ".join(map(str, within))
    return " to ".join(alike(within, digits)) + (f" {spec.unit}" if spec and spec.unit else "")


def one_in(probability: float, digits: int = 2) -> str:
    """Such as "1 in 240", which is easier to picture than 0.0042."""
    return f"1 in {float(f'{1 / probability:.{digits}g}'):,.0f}"


def chance(probability: float) -> str:
    """A requirement, which must not be rounded."""
    is_round = probability < _COMMON and math.isclose(1 / probability, round(1 / probability), rel_tol=1e-9)
    return one_in(probability, 15) if is_round else f"{100 * probability:g}%"


def about(probability: float) -> str:
    """An estimate."""
    if probability < 1e-12:
        return "less than 1 in a trillion"
    return f"about {one_in(probability) if probability < _COMMON else f'{probability:.0%}'}"
