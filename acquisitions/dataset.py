"""The finished runs as arrays. It alone pools replicates for the goals and strategies, and says what is feasible."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.arrays import SAME, Array, Indices, Mask, distinct, means


@dataclass(frozen=True)
class Dataset:
    """One row for each run, in the order told. Replicates are repeated rows."""

    problem: Problem
    points: Sequence[Point]
    rows: Array
    """On the unit cube. Runs made under wider bounds lie outside it."""
    ran: Mask
    outputs: Mapping[str, Array]
    """NaN where the run crashed or did not give that output."""
    seconds: Array
    """How long each run took, or NaN."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Indices) -> Self:
        points, outputs = [self.points[at] for at in chosen], {name: one[chosen] for name, one in self.outputs.items()}
        return type(self)(self.problem, points, self.rows[chosen], self.ran[chosen], outputs, self.seconds[chosen])

    def columns(self, names: Sequence[str]) -> Array:
        """Some outputs side by side. One that no run has given is NaN."""
        missing = np.full(len(self), np.nan)
        return np.array([self.outputs.get(name, missing) for name in names]).reshape(len(names), len(self)).T

    @cached_property
    def point_index(self) -> Indices:
        """For each run, the row of its point in `pooled`."""
        return distinct(self.rows)[1]

    def count(self, runs: Mask | bool = True) -> Indices:
        """For each point, how many of these runs it had."""
        return np.bincount(self.point_index, np.broadcast_to(runs, len(self))).astype(np.intp)

    @cached_property
    def pooled(self) -> Self:
        """One row for each point. It ran if `min_success` of its runs did, and its outputs are the survivors' means."""
        index = self.point_index
        return replace(
            self.take(np.unique(index, return_index=True)[1]),
            ran=self.count(self.ran) / self.count() >= self.problem.min_success,
            outputs={name: means(index, values) for name, values in self.outputs.items()},
            seconds=means(index, self.seconds),
        )

    @cached_property
    def met(self) -> Mask:
        """It ran, and met every limit."""
        holds = [limit.holds(self.columns([name])[:, 0]) for name, limit in self.problem.limits.items()]
        return np.logical_and.reduce([self.ran, *holds])

    @cached_property
    def eligible(self) -> Mask:
        """It is within today's bounds and rules. The others still train the models, but are never an answer."""
        return np.asarray((np.abs(self.rows - 0.5) <= 0.5 + SAME).all(axis=1) & self.problem.space.allowed(self.rows))

    @property
    def feasible(self) -> Mask:
        return self.met & self.eligible

    @cached_property
    def costs(self) -> Array:
        """One column for each objective, signed so that smaller is better."""
        return self.columns(list(self.problem.objectives)) * list(self.problem.objectives.values())

    @property
    def sign_names(self) -> list[str]:
        """The outputs that may foretell crashes. An objective always seems to, since the search presses on it."""
        wanted = self.problem.warning_sign
        if wanted == "auto":
            return [name for name in self.outputs if name not in self.problem.objectives]
        return [name for name in self.outputs if name == wanted != "none"]
