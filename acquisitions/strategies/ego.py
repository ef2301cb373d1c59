"""Global search: expected improvement, times the probability of being feasible."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import erfcx, ndtr

from shoalmap.acquisitions import design
from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.strategies.candidates import (
    distances,
    log_crowding,
    log_feasible,
    log_nearness,
    near,
    trusted,
)
from shoalmap.acquisitions.strategies.polish import polished
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.study.space.space import Array
from shoalmap.surrogates.arrays import Mask
from shoalmap.surrogates.fantasy import Fantasy

ANYWHERE = 10.0
"""A reach far beyond the cube."""


def log_expected_improvement(gain: Array, sd: Array) -> Array:
    """The log of E max(gain + sd Z, 0), which keeps its slope where the expectation itself would round to zero."""
    z = np.maximum(gain / sd, -1e3)
    below, above = np.minimum(z, 0), np.maximum(z, 0)
    tail = -(below**2) / 2 + np.log(1 / np.sqrt(2 * np.pi) + below * erfcx(-below / np.sqrt(2)) / 2)
    body = np.log(above * ndtr(above) + np.exp(-(above**2) / 2) / np.sqrt(2 * np.pi))
    return np.asarray(np.log(sd) + np.where(z < 0, tail, body))


class Ego(Strategy):
    def propose(self, request: Request) -> Array:
        return global_rows(request, request.models, [*self.settings.ego.reaches, ANYWHERE])


def global_rows(request: Request, models: Models, reaches: Sequence[float], spacings: Array | float = 0.0) -> Array:
    """One of the `reaches` is drawn, and the rows keep about that near to the best design.

    `spacings` says how far they stay from each of the pooled runs.
    """
    if request.data.pooled.ran.sum() < 2:
        return request.pending[:0]
    reach = request.random.choice(reaches) * np.sqrt(models.problem.space.dimension)
    improvement = _Improvement(models, request.data.pooled, reach, spacings)
    return improvement.propose(request.pending, request.count, request.random)


class _Improvement:
    """Scores rows under the most probable model of the objective, on the scale where that model is Gaussian."""

    def __init__(self, models: Models, runs: Dataset, reach: float, spacings: Array | float) -> None:
        self.models, self.runs, self.space, self.settings = models, runs, models.problem.space, models.settings.ego
        self.reach, self.spacings = reach, spacings
        ((name, self.direction),) = models.problem.objectives.items()
        self.objective = models.regressor(name).leading
        best_first = np.argsort(runs.costs[runs.feasible, 0], kind="stable")
        self.leaders = trusted(models, runs.rows[runs.feasible][best_first])[:20]
        # The model's own value at the runs, not the luckiest observation, so that noise cannot set the bar.
        self.bar = (self.direction * self.objective.at(self.leaders).mean).min() if len(self.leaders) else None

    def propose(self, pending: Array, count: int, random: Generator) -> Array:
        """Up to `count` new rows. Each is chosen as if the rows before it had run just as the models expect."""
        taken = np.vstack([self.runs.rows, pending])
        candidates = self._candidates(count, random)
        fresh = self._is_spaced(candidates) & (design.gaps(candidates, taken) > design.SAME_POINT)
        rows = np.vstack([pending, candidates[fresh]])
        at, log_chance = self.objective.at(rows), log_feasible(self.models, rows)
        cost, variance, bar = self.direction * at.mean, at.sd**2, self.bar
        crowding, fantasy, correlations = np.zeros(len(rows)), Fantasy(), np.empty((0, len(rows)))
        chosen: list[int] = []
        for turn in range(min(len(pending) + count, len(rows))):
            # The later rows of a batch look further, since few are of use near the best design.
            score = log_chance + crowding + log_nearness(rows, self.leaders[:1], self.reach * (1 + turn / 4))
            score += self._log_gain(cost, np.sqrt(variance), bar)
            if turn >= len(pending) and not np.isfinite(score.max()):
                break
            chosen.append(pick := turn if turn < len(pending) else int(score.argmax()))
            shared = self.objective.posterior.covariance(at, self.objective.at(rows[[pick]]))[:, 0]
            fantasy = fantasy.as_expected(correlations[:, [pick]], self.objective.nugget / at.sd[pick] ** 2)
            correlations = np.vstack([correlations, shared / (at.sd * at.sd[pick])])
            variance = np.maximum(variance - (at.sd * (fantasy.whitener[-1] @ correlations)) ** 2, 1e-6 * at.sd**2)
            p_feasible = np.exp(log_chance[pick])
            if bar is not None and p_feasible > 0.5:
                bar = min(bar, cost[pick])
            crowding += log_crowding(rows, rows[pick], p_feasible, self.runs.rows)
        return rows[chosen[len(pending) :]]

    def _candidates(self, count: int, random: Generator) -> Array:
        """Uniform rows, rows near the best runs, the models' own optima, then rows ever nearer the most promising."""
        rows = design.allowed_sample(self.space, self.settings.uniform + 4 * count, random)
        if len(self.leaders):
            rows = np.vstack([rows, self._near(self.leaders[:5], 0.3, random)])
        scores = self._score(rows)
        if len(self.leaders) and len(rows) and not self.space.discrete.all():
            more = self._polished(rows[scores.argmax()])
            rows, scores = np.vstack([rows, more]), np.append(scores, self._score(more))
        for refinement in range(self.settings.refinements):
            more = self._near(rows[np.argsort(-scores, kind="stable")[: 3 + count]], 0.2 / 3**refinement, random)
            rows, scores = np.vstack([rows, more]), np.append(scores, self._score(more))
        return rows

    def _polished(self, promising: Array) -> Array:
        """The optima of the expected cost and of an optimistic one, and rows between them and the best design."""
        best, caution = self.leaders[0], self.settings.caution
        optima = np.array(
            [
                polished(self.models, best, self.reach, optimism=0, caution=caution),
                polished(self.models, best, self.reach, optimism=1, caution=0),
                polished(self.models, promising, self.reach / 2, optimism=1, caution=caution),
            ]
        )
        rows = self.space.snap(np.vstack([best + part * (optima - best) for part in (1, 0.9, 0.6, 0.3)]))
        return rows[self.space.allowed(rows)]

    def _near(self, seeds: Array, width: float, random: Generator) -> Array:
        return near(self.space, seeds, width, self.settings.nearby, random)

    def _score(self, rows: Array) -> Array:
        at = self.objective.at(rows)
        log_gain = self._log_gain(self.direction * at.mean, at.sd, self.bar)
        score = log_feasible(self.models, rows) + log_nearness(rows, self.leaders[:1], self.reach) + log_gain
        return np.where(self._is_spaced(rows), score, -np.inf)

    def _is_spaced(self, rows: Array) -> Mask:
        return np.asarray((distances(self.space, rows, self.runs.rows) >= self.spacings).all(axis=1))

    @staticmethod
    def _log_gain(cost: Array, sd: Array, bar: float | None) -> Array:
        """Until a run is feasible, any feasible run will do."""
        return np.zeros(len(cost)) if bar is None else log_expected_improvement(bar - cost, sd)
