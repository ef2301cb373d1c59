"""When to search globally and when locally. Like the trust region, it follows from the runs alone."""

import numpy as np

from shoalmap.acquisitions.optimise.region import SMALLEST_RADIUS, Region
from shoalmap.acquisitions.optimise.runs import Runs
from shoalmap.study.spec.problem import Problem

BASIN = 0.1
"""A fresh search starts at least this far from where earlier ones ended."""
WORTHWHILE = 1e-7
"""A gain counts if it is this share of the cost's typical spread, or more."""


def initial_size(problem: Problem) -> int:
    """Points in the first design, counting the start."""
    if problem.initial:
        return problem.initial
    if problem.start is not None and refines(problem):
        return 1
    size = 2 * problem.space.dimension + 2
    return min(size, max(problem.budget // problem.replicates // 3, 2)) if problem.budget else size


def refines(problem: Problem) -> bool:
    """Whether the study has local searches. Replicates mean chance, which `auto` leaves to the global search."""
    chance = problem.replicates > 1 and problem.strategy == "auto"
    return not (problem.strategy == "ego" or chance or problem.space.discrete.all())


class Schedule:
    """Local searches, each from the best run that no earlier one accounts for, with a global search between them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.region: Region | None = None
        self.ends: list[int] = []
        """The run at which each finished search ended."""
        self.fruitless = 0
        """How many searches in a row have found nothing better."""
        self.noisy = False
        self._spent: list[int] = []
        self._pause = (3 if problem.space.discrete.any() else 2) * (problem.space.dimension + 2)
        self._resume_at = initial_size(problem)
        if problem.start is None and problem.strategy == "auto":
            self._resume_at += self._pause
        self._seen = 0

    def follow(self, runs: Runs) -> None:
        """Catch up with `runs`, which begin with those already seen."""
        for count in range(self._seen + 1, len(runs) + 1) if refines(self.problem) else ():
            if self.region:
                self._continue(self.region, runs.first(count))
            elif count >= self._resume_at and not self.noisy:
                self._begin(runs.first(count))
        self._seen = len(runs)

    def _begin(self, runs: Runs) -> None:
        centre = runs.best()
        if self.ends and centre is not None and not self._is_news(runs, centre):
            fresh = np.linalg.norm(runs.rows[:, None] - runs.rows[self.ends], axis=2).min(axis=1) > BASIN
            fresh[self._spent] = False
            centre = runs.best(fresh)
        if centre is not None:
            self._open(runs, centre)

    def _open(self, runs: Runs, centre: int) -> None:
        self.region = Region(self.problem, runs, centre)
        self._spent.append(centre)

    def _continue(self, region: Region, runs: Runs) -> None:
        region.take(runs)
        if region.own[-1:] != [len(runs) - 1]:
            return
        self.noisy = self.problem.strategy == "auto" and _is_noisy(region)
        if not (self.noisy or self._is_over(region, runs)):
            return
        end = region.view.centre
        news = self._is_news(runs, end)
        self.fruitless = 0 if news else self.fruitless + 1
        self.ends.append(end)
        self._spent += region.own
        self.region, self._resume_at = None, len(runs) + self._pause
        if news and region.at_border and not self.noisy:
            # A search can be stopped by a border that is not there. One that learns the border afresh gets past it.
            self._open(runs, end)

    def _is_news(self, runs: Runs, run: int) -> bool:
        """Whether a run is clearly better than the end of every finished search."""
        margin = WORTHWHILE * _spread(runs, run)
        return all(
            runs.beats(run, end) and (not runs.feasible[end] or runs.cost[run] < runs.cost[end] - margin)
            for end in self.ends
        )

    def _is_over(self, region: Region, runs: Runs) -> bool:
        centre, patience = region.view.centre, (8 if region.at_border else 3) * (region.view.dimension + 2)
        leading = runs.best()
        assert leading is not None
        behind = [end for end in self.ends if runs.beats(end, centre) and end != centre]
        if region.radius < SMALLEST_RADIUS or (
            behind and np.linalg.norm(runs.rows[behind] - runs.rows[centre], axis=1).min() < BASIN / 3
        ):
            return True
        if len(region.centres) <= patience:
            return False
        earlier = region.centres[-patience - 1]
        if not runs.feasible[earlier]:
            return bool(runs.shortfall(runs.values[centre]) > 0.99 * runs.shortfall(runs.values[earlier]))
        # Runs that a mapping study left here gain nothing either, but they do not close in on the centre.
        if centre == leading and np.median(region.view.lengths[region.own[-patience:]]) > BASIN / 30:
            return False
        # A search that trails the best design must be catching up.
        needed = WORTHWHILE * _spread(runs, centre) + 0.3 * (runs.cost[centre] - runs.cost[leading])
        return bool(runs.cost[earlier] - runs.cost[centre] <= needed)


def _spread(runs: Runs, centre: int) -> float:
    """How much the cost differs between a run and the better ones among those some way off."""
    away = runs.known & (np.linalg.norm(runs.rows - runs.rows[centre], axis=1) > BASIN / 3)
    return float(np.quantile(np.abs(runs.cost[away] - runs.cost[centre]), 0.25)) if away.any() else 0.0


def _is_noisy(region: Region) -> bool:
    """Whether the cost changes far more steeply toward the nearest runs than toward distant ones."""
    view = region.view
    others = view.near[view.runs.known[view.near]][1:]
    slopes = np.abs(view.runs.cost[others] - view.runs.cost[view.centre]) / (view.lengths[others] + 1e-300)
    distant = slopes[view.lengths[others] > 0.02]
    return len(distant) > 0 and len(slopes) - len(distant) >= 5 and bool(np.median(slopes[:5]) > 3 * distant.max())
