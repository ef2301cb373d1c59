"""A local search of the models for the design with the least mean cost that keeps to a failure probability."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from shoalmap.acquisitions.reliability.designs import Designs
from shoalmap.acquisitions.reliability.importance import Sample
from shoalmap.acquisitions.reliability.margins import Margins
from shoalmap.surrogates.arrays import Array

_STEP = 1e-3
_REACH = 0.25  # The unit of the search, as a share of each range. It keeps the first steps short.
_SPARE = 2e-4  # The search aims this far inside, since it ends on either side of its aim.


@dataclass(frozen=True)
class Found:
    design: Array
    cost: float
    """With the search's `doubt` in it."""
    sd: float


@dataclass(frozen=True)
class Search:
    designs: Designs
    sample: Sample
    bound: float
    doubt: float
    """The deviations by which the models are taken to be wrong: for the worse, or if negative for the better."""

    def costs(self, rows: Array) -> tuple[Array, Array]:
        """The mean cost in the worst case, and its deviation."""
        ((name, factor),) = self.designs.models.problem.objectives.items()
        mean, sd, _ = self.designs.means(name, rows, max(len(self.sample) // 2, 1))
        costs = factor * mean + self.doubt * sd
        return costs.max(axis=1), sd[np.arange(len(rows)), costs.argmax(axis=1)]

    def from_design(self, start: Array, scale: float) -> Found | None:
        """None if it finds nothing feasible. Whole numbers and choices stay as in `start`. `scale` is that of costs."""
        program = _Program(self, start, scale)
        place = start[program.free] / _REACH
        if len(place):
            place = minimize(
                lambda x: program.values(x)[0],
                place,
                jac=lambda x: program.slopes(x)[0],
                bounds=[(0, 1 / _REACH)] * len(place),
                constraints={
                    "type": "ineq",
                    "fun": lambda x: program.values(x)[1:],
                    "jac": lambda x: program.slopes(x)[1:],
                },
                options={"maxiter": 15, "ftol": 1e-4},
                callback=program.stop_if_long,
            ).x
            for length in (1.2, 2.0, 4.0):
                place = program.stepped_inside(place, length)
        program.values(place)
        return min(program.feasible, key=lambda found: found.cost, default=None)


class _Program:
    """The search as a nonlinear program: a cost, then constraints that must be at least 0."""

    def __init__(self, search: Search, start: Array, scale: float) -> None:
        self._search, self._start, self._scale, designs = search, start, scale, search.designs
        self.free = np.flatnonzero(designs.chosen & ~designs.space.discrete)
        self.feasible: list[Found] = []
        self._values: dict[bytes, Array] = {}
        self._slopes: dict[bytes, Array] = {}
        self._rule_scales = designs.space.rule_margins(designs.spread(32)).std(axis=0) + 1e-300

    def values(self, place: Array) -> Array:
        if (key := place.tobytes()) not in self._values:
            self._values[key] = self._evaluate(self._row(place)[None])[0]
        return self._values[key]

    def slopes(self, place: Array) -> Array:
        if (key := place.tobytes()) not in self._slopes:
            steps = np.where(place * _REACH > 0.5, -_STEP, _STEP)[:, None]
            directions: Array = np.eye(len(self._start))[self.free]
            moved = self._row(place) + steps * directions
            self._slopes[key] = np.ascontiguousarray(((self._evaluate(moved) - self.values(place)) * _REACH / steps).T)
        return self._slopes[key]

    def stop_if_long(self, _: Array) -> None:
        if len(self._values) > 24:
            raise StopIteration

    def stepped_inside(self, place: Array, length: float) -> Array:
        """If a constraint is broken, step back along the slope of the most broken one."""
        broken = 1 + self.values(place)[1:].argmin()
        if (short := -self.values(place)[broken]) <= _SPARE:
            return place
        slope = self.slopes(place)[broken]
        slope = slope * np.where(slope > 0, place * _REACH < 1 - 1e-9, place > 1e-9)
        return np.clip(place + length * short * slope / (slope @ slope + 1e-12), 0.0, 1 / _REACH)

    def _row(self, place: Array) -> Array:
        row = self._start.copy()
        row[self.free] = np.clip(place * _REACH, 0.0, 1.0)
        return row

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        """For each mode, its spread over the scenarios at the start, and a blur that smooths their steps away."""
        sample = self._search.sample
        excess = self._search.designs.judge(self._start[None], sample).margins.excess[:, 0]
        spread = np.sqrt(np.square(excess - (excess @ sample.weights)[..., None]) @ sample.weights).mean(axis=1)
        unit = np.maximum(spread, 1e-2)[:, None, None, None]
        return unit, spread[:, None, None, None] / unit * 2 / np.sqrt(len(sample))

    def _evaluate(self, rows: Array) -> Array:
        """Each mode alone must keep to the bound too. That is implied, but shows the search where borders meet."""
        search, (unit, blur) = self._search, self._units
        judged, (costs, sds) = search.designs.judge(rows, search.sample), search.costs(rows)
        excess, sd, noise, heavy = judged.margins.parts
        parts = np.array([excess / unit, sd / unit, np.hypot(noise / unit, blur), heavy])
        sets = [parts, *(np.split(parts, len(unit), axis=1) if len(unit) > 1 else ())]
        reserves = [replace(judged, margins=Margins(*one)).reserve(search.bound, search.doubt) for one in sets]
        holds = np.hstack([*reserves, search.designs.space.rule_margins(rows) / self._rule_scales])
        if (holds[0] >= 0).all():
            self.feasible.append(Found(rows[0], float(costs[0]), float(sds[0])))
        return np.column_stack([costs / self._scale, holds - _SPARE])
