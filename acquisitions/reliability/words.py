"""An estimate with its interval, in words."""

from shoalmap.acquisitions.results import FailureProbability, Mean
from shoalmap.acquisitions.sampling import Interval
from shoalmap.study.words import digits_for, number


def spell_interval(found: FailureProbability | Mean | Interval) -> str:
    digits = min(max(digits_for(found.low, found.high) - 1, 3), 6)
    estimate, low, high = (number(value, digits) for value in (found.estimate, found.low, found.high))
    return estimate if low == high else f"{estimate} (95% interval: {low} to {high})"
