"""Numbers and names as results spell them."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from shoalmap.study.space.inputs import Input
from shoalmap.study.spec.problem import Limit


def number(value: Any, digits: int = 4) -> str:
    if not isinstance(value, float):
        return str(value)
    if 10**digits <= abs(value) < 1e6:
        return f"{float(f'{value:.{digits}g}'):.0f}"
    if 0 < abs(value) < 1e-3:
        return re.sub(r"\.?0*e-0?", "e-", f"{value:.{digits - 1}e}")
    return f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e")


def digits_for(low: float, high: float) -> int:
    """Enough to tell apart a few hundred values between `low` and `high`, however narrow that range is."""
    return 3 + (max(0, int(math.log10(max(abs(low), abs(high)) / (high - low)))) if high > low else 0)


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def with_unit(value: Any, spec: Input, digits: int = 4) -> str:
    return f"{number(value, digits)} {spec.unit}" if spec.unit else number(value, digits)


def spell_point(point: Mapping[str, Any], digits: int = 4) -> str:
    return ", ".join(f"{name} = {number(value, digits)}" for name, value in point.items())


def spell_runs(numbers: Sequence[int]) -> str:
    """Such as "runs 3, 7-12", for numbers in order."""
    streaks = (
        [number for _, number in streak] for _, streak in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    spelt = ", ".join(f"{streak[0]}-{streak[-1]}" if streak[1:] else str(streak[0]) for streak in streaks)
    return f"{'run' if len(numbers) == 1 else 'runs'} {spelt}"


def spell_running(points: Mapping[str, Mapping[str, Any]], inputs: Mapping[str, Input], most: int = 8) -> list[str]:
    """A line for each of the first few, by title, without the inputs that are fixed."""
    varying = [name for name, spec in inputs.items() if spec.width]
    lines = [
        f"  {title}: {spell_point({name: point[name] for name in varying if name in point})}"
        for title, point in list(points.items())[:most]
    ]
    return lines + [f"  and {len(points) - most} more"] * (len(points) > most)


def spell_time_left(seconds: float) -> str:
    """Roughly, since it is an estimate."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * size:
            return f"about {seconds / size:.0f} {unit}"
    return "little or none"


def spell_range(within: Sequence[Any], spec: Input) -> str:
    """One input of a box, in full: rounding it again could move an end outwards."""
    if spec.choices:
        return " or ".join(map(str, within))
    return f"{number(within[0], 15)} to {with_unit(within[1], spec, 15)}"


def spell_limit(limit: Limit) -> str:
    if limit.min is not None and limit.max is not None:
        return f"{number(limit.min, 6)} to {number(limit.max, 6)}"
    below, above = ("<", ">") if limit.strict else ("≤", "≥")
    return f"{below} {number(limit.max, 6)}" if limit.min is None else f"{above} {number(limit.min, 6)}"
