"""Fresh points drawn in strata of known size, so that a few runs measure a rare thing without bias."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from shoalmap.study.space.inputs import Point
from shoalmap.study.words import percent
from shoalmap.surrogates.arrays import Array, Indices, Mask

DRAWS = 20_000


@dataclass(frozen=True)
class Plan:
    """The points of a validation, and what was claimed before they ran. It is kept as JSON."""

    points: Sequence[Point]
    strata: Sequence[int]
    """Of each point."""
    shares: Sequence[float]
    """Of each stratum, in the measure that was sampled."""
    claims: Mapping[str, Any] = field(default_factory=dict)
    predicted: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Claims that have a value for each point."""

    def take(self, chosen: Sequence[int]) -> Self:
        points, strata = [self.points[at] for at in chosen], [self.strata[at] for at in chosen]
        predicted = {name: [values[at] for at in chosen] for name, values in self.predicted.items()}
        return replace(self, points=points, strata=strata, predicted=predicted)


@dataclass(frozen=True)
class Interval:
    """An estimate, and a range that holds the truth 95 times in 100."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        low, estimate, high = (
            percent(one) if one <= 1 else f"{one:.0%}" for one in (self.low, self.estimate, self.high)
        )
        return f"{estimate} (95% interval {low} to {high})"


def stratified(
    labels: Indices, effort: Array, count: int, random: np.random.Generator
) -> tuple[Indices, list[int], list[float]]:
    """Of a large sample whose rows have these strata: `count` indices, their strata, and each stratum's share.

    Each stratum that has rows gets one point while they last, and the rest go in proportion to `effort`.
    """
    sizes = np.bincount(labels, minlength=len(effort))
    counts, effort = np.zeros(len(effort), int), np.where(sizes > 0, effort + 1e-300, 0.0)
    for _ in range(count):
        counts[np.argmax(effort / (counts + 1e-9))] += 1
    chosen = [
        random.choice(np.flatnonzero(labels == stratum), some, replace=bool(some > sizes[stratum]))
        for stratum, some in enumerate(counts)
        if some
    ]
    # Shuffled, so that a validation that is cut short has some of each.
    order = random.permutation(np.concatenate(chosen))
    return order, labels[order].tolist(), (sizes / len(labels)).tolist()


class Strata:
    """How often something happened in each stratum of a plan."""

    def __init__(self, plan: Plan, happened: Mask) -> None:
        strata = np.array(plan.strata, np.intp)
        self.runs = np.bincount(strata, minlength=len(plan.shares))
        self.hits = np.bincount(strata[happened], minlength=len(plan.shares))

    def interval(self, quantity: Callable[[Array], Any]) -> Interval:
        """Of a function of the strata's rates, which lie along the last axis.

        Each rate is drawn from its mid-p confidence distribution. In a stratum with no run it may be 0 or 1.
        """
        random = np.random.default_rng(0)
        extra = random.integers(2, size=(DRAWS, len(self.runs)))
        hits, misses = random.gamma(self.hits + extra), random.gamma(self.runs - self.hits + 1 - extra)
        low, high = np.quantile(quantity(hits / (hits + misses)), [0.025, 0.975])
        estimate = float(quantity(np.where(self.runs, self.hits / np.maximum(self.runs, 1), 0.5)))
        return Interval(estimate, min(float(low), estimate), max(float(high), estimate))
