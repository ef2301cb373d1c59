"""What every strategy has: the start, then a first design, then its own proposals, and last the largest gaps."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shoalmap.acquisitions import design
from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.threads import one_thread
from shoalmap.study.errors import StudyError
from shoalmap.surrogates.arrays import Array, distinct, is_among


@dataclass(frozen=True)
class Request:
    """A call for up to `count` new rows of the unit cube."""

    goal: Goal
    pending: Array
    count: int
    random: np.random.Generator
    """Seeded by the study and its runs, so that a resumed study draws the same numbers."""
    seconds: float = math.inf
    """After this long, a slow strategy should choose the rest in a quicker way."""

    @property
    def data(self) -> Dataset:
        return self.goal.data

    @property
    def models(self) -> Models:
        return self.goal.models

    @cached_property
    def taken(self) -> Array:
        """Every point that was run or is pending."""
        return distinct(np.vstack([self.data.pooled.rows, self.pending]))[0]

    def sample(self, count: int) -> Array:
        """Random rows that obey the rules."""
        return design.allowed_sample(self.goal.problem.space, count, self.random)

    def after(self, rows: Array) -> Request:
        """What is left to choose once these rows are pending too."""
        return replace(self, pending=np.vstack([self.pending, rows]), count=self.count - len(rows))


class Strategy(ABC):
    """One serves a `Learner` for life. What it remembers must follow from the runs, or a resumed study would differ."""

    def __init__(self, goal: Goal) -> None:
        self.problem = problem = goal.problem
        self.settings = goal.settings
        affordable = max(problem.budget // problem.replicates // 3, 2) if problem.budget else goal.design_size
        self.initial = problem.initial or min(goal.design_size, affordable)
        """Points in the first design, counting the start."""
        self.starts = problem.space.encode([] if problem.start is None else [problem.space.accept(problem.start)])

    @abstractmethod
    def propose(self, request: Request) -> Array:
        """Rows to run next, the best first. It is asked only once a run has succeeded, and may give too few."""

    def stop_reason(self, data: Dataset) -> str | None:
        """Why more runs are of no use, once that is so."""
        return None

    def choose(self, goal: Goal, pending: Array, count: int, seconds: float = math.inf) -> Array:
        """`count` new rows, or as many as a finite space has left."""
        random = np.random.default_rng([self.problem.seed, len(goal.data.pooled), len(pending)])
        request = Request(goal, pending, count, random, seconds)
        for source in (self._start, self.first_design, self._checks, self._proposals, self._gaps):
            if request.count:
                request = request.after(source(request))
        return request.pending[len(pending) :]

    def first_design(self, request: Request) -> Array:
        if (count := min(request.count, self.initial - len(request.taken))) <= 0:
            return request.pending[:0]
        return design.first_design(self.problem.space, self.initial, request.taken, count, self.problem.seed)

    def _start(self, request: Request) -> Array:
        return self.starts[[not is_among(row, request.taken) for row in self.starts]]

    def _checks(self, request: Request) -> Array:
        with one_thread():
            return request.goal.checks(request.pending, request.count, request.random)

    def _proposals(self, request: Request) -> Array:
        """Those of `propose` that are new and allowed, each moved to the nearest real point."""
        space = self.problem.space
        if not request.data.ran.any():
            return request.pending[:0]
        with one_thread():
            rows = np.asarray(self.propose(request))
        if rows.size and (rows.shape[1:] != (space.dimension,) or rows.dtype.kind not in "if" or np.isnan(rows).any()):
            raise StudyError(
                f"strategy: {self.problem.strategy} proposed {rows.dtype} values of shape {rows.shape}. "
                f"Return one row of {space.dimension} finite numbers for each point, on the unit cube."
            )
        rows = distinct(space.snap(rows.reshape(-1, space.dimension).astype(float)))[0]
        rows = rows[[not is_among(row, request.taken) for row in rows]]
        return rows[space.allowed(rows)][: request.count]

    def _gaps(self, request: Request) -> Array:
        """Fill the largest gaps. Until two points have run, half of the rows stay near the start, the best hint."""
        space, taken, random = self.problem.space, request.taken, request.random
        rows = design.fill(space, taken, request.count, random)
        if len(self.starts) and request.data.pooled.ran.sum() < 2:
            for at in range(1 - len(taken) % 2, len(rows), 2):
                width = 10 ** random.uniform(-1.5, -0.3) / np.sqrt(space.dimension)
                row = space.snap(self.starts + width * random.normal(size=self.starts.shape))
                if space.allowed(row)[0] and not is_among(row[0], np.vstack([taken, rows])):
                    rows[at] = row[0]
        return rows
