"""Chooses the runs of an optimising study. Every answer depends only on the problem, the runs and what is pending."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from shoalmap.acquisitions import design
from shoalmap.acquisitions.history import History
from shoalmap.acquisitions.optimise.runs import Runs, is_among, point_of, pool, sign_names, values_of
from shoalmap.acquisitions.optimise.schedule import Schedule, initial_size
from shoalmap.acquisitions.threads import one_thread
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem

# The searches load scikit-learn, which takes seconds, so they are imported when the first runs are under way.
if TYPE_CHECKING:
    from shoalmap.acquisitions.models import Searches

FRUITLESS_SEARCHES = {"auto": 4, "trust_region": 1}
CROWDED = 0.02
"""Between local searches, the global models skip runs this near to an earlier one."""


@dataclass(frozen=True)
class _Request:
    history: History
    runs: Runs
    pending: Array
    count: int
    random: np.random.Generator

    @property
    def taken(self) -> Array:
        return np.vstack([self.runs.rows, self.pending])


class Optimiser:
    """Takes rows from each source in turn: the start, the first design, the local search, the global one, the gaps."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._followed: Runs | None = None
        self._schedule = Schedule(problem)
        self._searches: dict[bool, Searches] = {}
        self._starts = problem.space.encode([] if problem.start is None else [problem.space.accept(problem.start)])

    def propose(self, history: History, pending: Array, count: int) -> Array:
        """`count` new rows of the unit cube, or as many as a finite space has left."""
        with one_thread():
            runs = self._follow(history)
            random = np.random.default_rng([self.problem.seed, len(runs), len(pending)])
            rows = pending
            for source in (self._start, self._first_design, self._local, self._global, self._anywhere):
                if wanted := count + len(pending) - len(rows):
                    rows = np.vstack([rows, source(_Request(history, runs, rows, wanted, random))])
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
        if not runs.feasible.any():
            return None
        complete = runs.feasible & (np.bincount(point) >= self.problem.replicates)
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

    def _start(self, request: _Request) -> Array:
        return self._starts[[not is_among(row, request.taken) for row in self._starts]]

    def _first_design(self, request: _Request) -> Array:
        taken, size = request.taken, initial_size(self.problem)
        if len(taken) >= size:
            return taken[:0]
        count = min(request.count, size - len(taken))
        return design.first_design(self.problem.space, size, taken, count, self.problem.seed)

    def _local(self, request: _Request) -> Array:
        if not self._schedule.region:
            return request.pending[:0]
        from shoalmap.acquisitions.optimise.trust_region import local_rows

        return local_rows(self.problem, self._schedule.region, request.pending, request.count, request.random)

    def _global(self, request: _Request) -> Array:
        if request.runs.known.sum() < 2 or self.problem.strategy == "trust_region":
            return request.pending[:0]
        from shoalmap.acquisitions.models import Models
        from shoalmap.acquisitions.optimise.ego import Ego

        thin = bool(self._schedule.ends) and not self._schedule.noisy
        history = _thinned(request.history) if thin else request.history
        models = Models(self.problem, history, self._searches.setdefault(thin, {}))
        models.sign_names = sign_names(self.problem, history)
        return Ego(models, request.runs).propose(request.pending, request.count, request.random)

    def _anywhere(self, request: _Request) -> Array:
        """Fill the largest gaps. Until two runs survive, half of the rows stay near the start, the best hint."""
        space, taken, random = self.problem.space, request.taken, request.random
        rows = design.fill(space, taken, request.count, random)
        if len(self._starts) and request.runs.known.sum() < 2:
            for at in range(1 - len(taken) % 2, len(rows), 2):
                width = 10 ** random.uniform(-1.5, -0.3) / np.sqrt(space.dimension)
                row = space.snap(self._starts + width * random.normal(size=self._starts.shape))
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
