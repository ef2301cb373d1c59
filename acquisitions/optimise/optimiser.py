"""Chooses the runs of an optimising study. Every answer depends only on the problem, the runs and what is pending."""

from typing import TYPE_CHECKING

import numpy as np

from shoalmap.acquisitions import design
from shoalmap.acquisitions.history import History
from shoalmap.acquisitions.optimise.runs import Runs, is_among, point_of, pool, sign_names, values_of
from shoalmap.acquisitions.optimise.schedule import Schedule, initial_size
from shoalmap.acquisitions.optimise.trust_region import local_rows
from shoalmap.acquisitions.threads import one_thread
from shoalmap.study.problem import Problem
from shoalmap.study.space import Array

if TYPE_CHECKING:
    from shoalmap.acquisitions.models import Searches

FRUITLESS_SEARCHES = {"auto": 4, "trust_region": 1}
CROWDED = 0.02
"""Between local searches, the global models skip runs this near to an earlier one."""


class Optimiser:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._followed: Runs | None = None
        self._schedule = Schedule(problem)
        self._searches: Searches = {}

    def propose(self, history: History, pending: Array, count: int) -> Array:
        """`count` new rows of the unit cube, or as many as a finite space has left."""
        space = self.problem.space
        with one_thread():
            runs = self._follow(history)
            random = np.random.default_rng([self.problem.seed, len(runs), len(pending)])
            rows = pending
            for source in (self._start, self._first_design, self._local, self._global, self._anywhere):
                if wanted := count + len(pending) - len(rows):
                    rows = np.vstack([rows, source(history, runs, rows, wanted, random).reshape(-1, space.dimension)])
        return rows[len(pending) :]

    def stop_reason(self, history: History) -> str | None:
        """Why more runs are of no use, once that is so."""
        with one_thread():
            runs = self._follow(history)
        schedule, enough = self._schedule, FRUITLESS_SEARCHES.get(self.problem.strategy)
        if not enough or schedule.fruitless < enough or schedule.noisy or not runs.feasible.any():
            return None
        if schedule.region and schedule.region.view.centre == runs.best():
            return None
        others = "a fresh search" if enough == 1 else f"{enough} fresh searches"
        return f"The search converged, and {others} found nothing better."

    def best(self, history: History) -> int | None:
        """A run of the best feasible point. Points that have had all their replicates come first."""
        if not len(history):
            return None
        runs, point = pool(self.problem, history), point_of(history)
        complete = runs.feasible & (np.bincount(point) >= self.problem.replicates)
        if not runs.feasible.any():
            return None
        chosen = (point == runs.best(complete if complete.any() else True)) & history.ran
        within = chosen & (values_of(self.problem, history)[:, 1:] <= 0).all(axis=1)
        return int((within if within.any() else chosen).argmax())

    def _follow(self, history: History) -> Runs:
        runs = pool(self.problem, history)
        if self._followed is not None and not runs.begins_with(self._followed):
            self._schedule, self._searches = Schedule(self.problem), {}
        self._schedule.follow(runs)
        self._followed = runs
        return runs

    def _start(self, history: History, runs: Runs, pending: Array, count: int, random: np.random.Generator) -> Array:
        if self.problem.start is None:
            return pending[:0]
        start = self.problem.space.encode([self.problem.space.accept(self.problem.start)])
        return start[:0] if is_among(start[0], np.vstack([runs.rows, pending])) else start

    def _first_design(
        self, history: History, runs: Runs, pending: Array, count: int, random: np.random.Generator
    ) -> Array:
        taken, size = np.vstack([runs.rows, pending]), initial_size(self.problem)
        if len(taken) >= size:
            return taken[:0]
        return design.first_design(self.problem.space, size, taken, min(count, size - len(taken)), self.problem.seed)

    def _local(self, history: History, runs: Runs, pending: Array, count: int, random: np.random.Generator) -> Array:
        region = self._schedule.region
        return local_rows(self.problem, region, history, pending, count, random) if region else pending[:0]

    def _global(self, history: History, runs: Runs, pending: Array, count: int, random: np.random.Generator) -> Array:
        if runs.known.sum() < 2 or self.problem.strategy == "trust_region":
            return pending[:0]
        # Imported here because scikit-learn is slow to load, and a local search does without it.
        from shoalmap.acquisitions.models import Models
        from shoalmap.acquisitions.optimise.ego import Ego

        if self._schedule.ends and not self._schedule.noisy:
            history = _thinned(history)
        models = Models(self.problem, history, self._searches)
        models.sign_names = sign_names(self.problem, history)
        return Ego(models, runs).propose(pending, count, random)

    def _anywhere(self, history: History, runs: Runs, pending: Array, count: int, random: np.random.Generator) -> Array:
        """Fill the largest gaps. While nothing has run, half of the rows stay near the start, which may be close."""
        space, taken = self.problem.space, np.vstack([runs.rows, pending])
        rows = design.fill(space, taken, count, random)
        if self.problem.start is not None and not runs.known.any():
            start = space.encode([space.accept(self.problem.start)])[0]
            for at in range(len(taken) % 2 == 0, len(rows), 2):
                width = 10 ** random.uniform(-1.5, -0.3) / np.sqrt(space.dimension)
                row = space.snap(start + width * random.normal(size=(1, space.dimension)))
                if space.allowed(row)[0] and not is_among(row[0], np.vstack([taken, rows])):
                    rows[at] = row[0]
        return rows


def _thinned(history: History) -> History:
    """Without the crowds of runs that local searches leave, which would make the global models slow and narrow."""
    kept, left = [], np.arange(len(history))
    while len(left):
        kept.append(left[0])
        apart = np.linalg.norm(history.rows[left] - history.rows[left[0]], axis=1) > CROWDED
        left = left[apart | (history.ran[left] != history.ran[left[0]])]
    outputs = {name: values[kept] for name, values in history.outputs.items()}
    return History(history.rows[kept], history.ran[kept], outputs)
