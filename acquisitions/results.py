"""What a `Learner` hands back, beside tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array


@dataclass(frozen=True)
class WarningSign:
    """An output that foretells crashes: they come when it would be below, or above, `level`."""

    output: str
    crashes_below: bool
    level: float


@dataclass(frozen=True)
class Best:
    """The best design that ran and met its limits."""

    index: int
    """Its place among the runs told."""
    point: Point
    outputs: Mapping[str, float]
    """Averaged over the point's surviving replicates."""
    runs: int
    successes: int


@dataclass(frozen=True)
class CrossValidation:
    """Predictions for each run, in the order told, with all runs of its point left out. Hyperparameters are kept."""

    p_runs: Array
    means: Mapping[str, Array]
    sds: Mapping[str, Array]
    """Of the point's average, in the user's units. Both are NaN where the run did not give that output."""
