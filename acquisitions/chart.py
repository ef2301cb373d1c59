"""What the runs so far say about the feasible region: where to go next, how wrong it may be, and when to stop."""

from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from shoalmap.acquisitions.batch import MOST_IMAGINED, Batch
from shoalmap.acquisitions.design import allowed_sample, farthest
from shoalmap.acquisitions.history import History
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.strategies import criterion
from shoalmap.acquisitions.survey import Survey, take_survey
from shoalmap.study.space.space import Array
from shoalmap.surrogates.arrays import distinct

AUDIT_EVERY = 3
LEAST_ERROR = 1e-4
"""The survey cannot resolve less."""
SETTLED_SHARE = 0.8
"""To stop, the map must have been good already after this share of the runs."""


def safe_level(confidence: float) -> float:
    """The least p_feasible in the conservative region. It holds even if the model is half again too sure."""
    return max(confidence, float(ndtr(1.5 * ndtri(confidence))))


class Chart(Models):
    """The models of one history, and the answers that are worked out from them once."""

    @cached_property
    def survey(self) -> Survey:
        return take_survey(self.problem.space, self.feasibility, self._random(0))

    def propose(self, pending: Array, count: int) -> Array:
        """Up to `count` points by the study's criterion: none if the models see nothing left to learn."""
        chosen = self._audits(pending, count)
        while len(chosen) < count and self.survey.error > 1e-9 and self.survey.probability.max() > 1e-9:
            out = np.vstack([pending, chosen])
            batch = Batch(self.problem, self.feasibility, self.survey, self._points, self._random(1, len(out)))
            more = batch.choose(criterion(self.problem.strategy), out, min(count - len(chosen), MOST_IMAGINED))
            if not len(more):
                break
            chosen = np.vstack([chosen, more])
        return chosen

    def p_feasible(self, rows: Array, reliable: Array) -> Array:
        """The product over the limits and `reliable`, the probability of running reliably."""
        return np.prod([reliable, *(self.limit_probability(name, rows) for name in self.problem.limits)], axis=0)

    def safe_rows(self, count: int, confidence: float) -> Array:
        """Up to `count` rows spread over the conservative region."""
        space, random = self.problem.space, self._random(2)
        told = space.snap(self._points)
        rows, safe = told[space.allowed(told)], told[:0]
        for _ in range(20):
            rows = np.vstack([rows, allowed_sample(space, 4096 + 2 * count, random)])
            safe = np.vstack([safe, rows[self.p_feasible(rows, self.success(rows)[1]) >= safe_level(confidence)]])
            safe = distinct(safe)[0]
            if len(safe) >= len(told) + 4 * count:
                break
            # A small region is easier to hit from points known to be inside it.
            near = safe[random.integers(len(safe), size=4096)] if len(safe) else safe
            near = space.snap(near + random.standard_normal(near.shape) * random.exponential(0.05, (len(near), 1)))
            rows = near[space.allowed(near)]
        return farthest(random.permutation(safe)[: 4 * count], safe[:0], count)

    def estimated_error(self) -> float | None:
        """None until runs have been seen on both sides of the border: before that, it would be the prior's guess."""
        met = self.history.ran.copy()
        for name, limit in self.problem.limits.items():
            met &= limit.holds(self.history.outputs.get(name, np.nan))
        if not met.any() or met.all() or len(self._points) < self.problem.space.dimension + 2:
            return None
        return min(max(self.survey.error, LEAST_ERROR), 1.0)

    def settled(self, target: float) -> bool:
        """Whether the error is within `target`, and the latest runs bore out a like claim made before them."""
        # No estimate allows for an island that nothing has hinted at. Where runs crash, there are fewer hints.
        fewest = 10 * self.problem.space.dimension + (10 if self.history.ran.all() else 30)
        error = self.estimated_error()
        if error is None or error > target or len(self._points) < fewest:
            return False
        history, size = self.history, int(SETTLED_SHARE * len(self.history))
        outputs = {name: values[:size] for name, values in history.outputs.items()}
        earlier = Chart(self.problem, History(history.rows[:size], history.ran[:size], outputs), {})
        claimed = earlier.estimated_error()
        if claimed is None or claimed > 2 * target:
            return False
        now, before = self.survey.probability > 0.5, earlier.feasibility.probability(self.survey.uniform) > 0.5
        return bool((now != before).sum() <= 2 * target * now.sum())

    def _audits(self, pending: Array, count: int) -> Array:
        """Some points in gaps of the infeasible region, when the models are sure of it so early that it is suspect.

        Without them, a lost island stays lost while the known border is polished. A warning sign is always suspect,
        since it is never seen where runs crash.
        """
        taken, known, dimension = np.vstack([self._points, pending]), len(self._points), self.problem.space.dimension
        signed = not self.history.ran.all() and self.classifier.models_[0].margin
        suspect = signed or (self.problem.limits and known < 15 * dimension)
        if self.problem.strategy != "auto" or not suspect or self.survey.error > (2 if signed else 0.5) / known:
            return taken[:0]
        rows, probability = self.survey.uniform[:512], self.survey.probability[:512]
        outside = np.flatnonzero(probability < 0.5)
        likelier = outside[np.argsort(-probability[outside], kind="stable")[: len(outside) // 2]]
        return farthest(rows[likelier], taken, (len(taken) + count) // AUDIT_EVERY - len(taken) // AUDIT_EVERY)

    @cached_property
    def _points(self) -> Array:
        return distinct(self.history.rows)[0]

    def _random(self, *purpose: int) -> Generator:
        return np.random.default_rng([self.problem.seed, len(self.history), *purpose])
