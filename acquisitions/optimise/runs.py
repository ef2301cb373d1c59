"""The history as an optimiser sees it: a cost to make small, and excesses to keep at or below zero."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shoalmap.acquisitions.history import History
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.arrays import Indices

Mask = NDArray[np.bool_]
SAME = 1e-11
"""Rows this close are one point: decoding and encoding move the last bits."""


@dataclass(frozen=True)
class Runs:
    """One row for each point, in the order first run. Where a point was run again, its outputs are means."""

    rows: Array
    ran: Mask
    """Whether enough of the point's runs succeeded."""
    values: Array
    """The cost, then each excess over a side of a limit. NaN where unknown."""
    signs: Array
    """The outputs that may foretell crashes."""
    eligible: Mask
    """Within today's bounds and rules."""

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> "Runs":
        return Runs(self.rows[:count], self.ran[:count], self.values[:count], self.signs[:count], self.eligible[:count])

    def begins_with(self, other: "Runs") -> bool:
        mine = self.first(len(other))
        return (
            np.array_equal(mine.rows, other.rows)
            and np.array_equal(mine.ran, other.ran)
            and np.array_equal(mine.values, other.values, equal_nan=True)
            and np.array_equal(mine.signs, other.signs, equal_nan=True)
        )

    @property
    def cost(self) -> Array:
        return self.values[:, 0]

    @cached_property
    def known(self) -> Mask:
        """The points that ran and gave every output."""
        return np.asarray(self.ran & np.isfinite(self.values).all(axis=1))

    @cached_property
    def feasible(self) -> Mask:
        return np.asarray(self.known & self.eligible & (self.values[:, 1:] <= 0).all(axis=1))

    def best(self, among: Mask | bool = True) -> int | None:
        """The feasible point of least cost or, failing that, the one nearest to meeting its limits."""
        if (feasible := self.feasible & among).any():
            return int(np.where(feasible, self.cost, np.inf).argmin())
        if not (usable := self.known & self.eligible & among).any():
            return None
        return int(np.where(usable, self.shortfall(self.values), np.inf).argmin())

    def beats(self, one: int, other: int) -> bool:
        pair = np.zeros(len(self), bool)
        pair[[one, other]] = True
        return self.best(pair) == one

    def shortfall(self, values: Array) -> Array:
        """How far outputs are from meeting the limits, each excess in units of its typical size."""
        return np.asarray((np.maximum(values[..., 1:], 0) / self.excess_scales).sum(axis=-1))

    @cached_property
    def excess_scales(self) -> Array:
        return np.asarray(np.abs(self.values[self.known, 1:]).mean(axis=0) + 1e-300)


def values_of(problem: Problem, history: History) -> Array:
    """For each run, the cost and then each excess."""
    missing = np.full(len(history), np.nan)
    objective = history.outputs.get(problem.objective or "", missing)
    columns = [-objective if problem.maximize else objective]
    for name, limit in problem.limits.items():
        output = history.outputs.get(name, missing)
        if limit.min is not None:
            columns.append(limit.min - output)
        if limit.max is not None:
            columns.append(output - limit.max)
    return np.column_stack(columns)


def sign_names(problem: Problem, history: History) -> list[str]:
    """The outputs that may foretell crashes. The objective always seems to, since the search presses it downward."""
    if problem.warning_sign == "auto":
        return sorted(set(history.outputs) - {problem.objective})
    return [name for name in history.outputs if name == problem.warning_sign != "none"]


def point_of(history: History) -> Indices:
    """For each run, the number of its point."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in history.rows], np.intp)


def pool(problem: Problem, history: History) -> Runs:
    point = point_of(history)
    rows = history.rows[np.unique(point, return_index=True)[1]]
    ran = np.bincount(point, history.ran) / np.bincount(point) >= problem.min_success

    def means(columns: Array) -> Array:
        totals, counts = np.zeros((2, len(rows), columns.shape[1]))
        np.add.at(totals, point, np.nan_to_num(columns))
        np.add.at(counts, point, np.isfinite(columns))
        return np.asarray(totals / np.where(counts > 0, counts, np.nan))

    signs = np.column_stack(
        [np.empty((len(history), 0)), *map(history.outputs.__getitem__, sign_names(problem, history))]
    )
    inside = (np.abs(rows - 0.5) <= 0.5 + SAME).all(axis=1)
    return Runs(rows, ran, means(values_of(problem, history)), means(signs), inside & problem.space.allowed(rows))


def is_among(row: Array, rows: Array) -> bool:
    return bool((np.abs(rows - row).max(axis=1) <= SAME).any())
