"""Points as a local search sees them: a cost to make small, and excesses to keep at or below zero."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from shoalmap.surrogates.arrays import Array, Mask


@dataclass(frozen=True)
class Evaluations:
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
    feasible: Mask

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> Evaluations:
        return Evaluations(*(getattr(self, field.name)[:count] for field in fields(self)))

    def begins_with(self, other: Evaluations) -> bool:
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return all(np.array_equal(mine[: len(other)], theirs, equal_nan=True) for mine, theirs in pairs)

    @property
    def cost(self) -> Array:
        return self.values[:, 0]

    def best(self, among: Mask | bool = True) -> int | None:
        """The feasible point of least cost or, failing that, the one nearest to meeting its limits."""
        if (feasible := self.feasible & among).any():
            return int(np.where(feasible, self.cost, np.inf).argmin())
        if not (usable := self.ran & self.eligible & among).any():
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
        return np.asarray(np.abs(self.values[self.ran, 1:]).mean(axis=0) + 1e-300)
