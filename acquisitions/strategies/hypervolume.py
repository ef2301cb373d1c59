"""The search for a front: expected hypervolume improvement, times the probability of being feasible."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular

from shoalmap.acquisitions import design
from shoalmap.acquisitions.criteria.hypervolume import Outcomes, expected_hypervolume_gain
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.pareto import OpenBoxes, extent, non_dominated
from shoalmap.acquisitions.strategies.candidates import LIKELY, log_crowding, log_feasible, log_nearness, near, trusted
from shoalmap.acquisitions.strategies.front_border import LocalBorder
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.posterior import factorise

DEVIATIONS = np.linspace(-4, 4, 17)
CHANCES = np.exp(-(DEVIATIONS**2) / 2) / np.exp(-(DEVIATIONS**2) / 2).sum()
"""A normal distribution on a grid, which can be sent through any warp."""
SURE = 0.95
"""A cost may pass its floor where the models are this sure of it, since runs can also tie by chance."""


class HypervolumeSearch(Strategy):
    def propose(self, request: Request) -> Array:
        if request.data.pooled.ran.sum() < 2:
            return request.pending[:0]
        settings, random, modelled = self.settings.front, request.random, _ModelledFront(request.models)
        rows = request.sample(settings.uniform + 4 * request.count)
        if len(modelled.leaders):
            rows = np.vstack([rows, self._offspring(modelled.leaders, modelled.leaders, 0.3, settings.uniform, random)])
        modelled.set_scale(rows)
        pending = request.pending
        for turn in range(request.count):
            gain = _Gain(modelled, pending[-settings.most_pending :])
            rows = rows[design.gaps(rows, np.vstack([request.taken, pending])) > design.SAME_POINT]
            thorough = turn < settings.refined
            rows, scores = self._refined(gain, rows, settings.refinements if thorough else 1, random)
            if not np.isfinite(scores).any():
                break
            if thorough and (border := modelled.border_near(rows[scores.argmax()])):
                rows, scores = self._refined(replace(gain, border=border), rows, settings.border_refinements, random)
            pending = np.vstack([pending, rows[scores.argmax()]])
            # The refined candidates crowd round the row just chosen, so the next one begins from the first again.
            rows = rows[: 2 * settings.uniform + 4 * request.count]
        return pending[len(request.pending) :]

    def _refined(self, gain: _Gain, rows: Array, rounds: int, random: Generator) -> tuple[Array, Array]:
        """The rows, then more and more near the most promising, and the scores of all."""
        scores, settings = gain(rows), self.settings.front
        for done in range(rounds if len(rows) else 0):
            best = rows[np.argsort(-scores, kind="stable")[:20]]
            more = self._offspring(best[: max(20 >> done, 3)], best, 0.3 * 0.6**done, settings.nearby, random)
            rows, scores = np.vstack([rows, more]), np.append(scores, gain(more))
        return rows, scores

    def _offspring(self, seeds: Array, mates: Array, width: float, count: int, random: Generator) -> Array:
        """Rows near the seeds. Fronts follow curves, bounds and borders, which random steps would soon leave."""
        space, third = self.problem.space, count // 3
        rows, mate = (one[random.integers(len(one), size=2 * third)] for one in (seeds, mates))
        along = rows[:third] + random.uniform(-0.7, 1, (third, 1)) * (mate - rows)[:third]
        # One input or a few: by a step, to a bound, or to the mate's value.
        rows, mate = rows[third:], mate[third:]
        steps = width * random.normal(size=rows.shape) * 10 ** random.uniform(-1.5, 0.3, (third, 1))
        changed = np.choose(random.choice(3, (third, 1), p=[0.6, 0.2, 0.2]), [rows + steps, steps > 0, mate])
        luck = random.random(rows.shape)
        few = (luck == luck.min(axis=1, keepdims=True)) | (luck < 0.5 / space.dimension)
        rows = space.snap(np.vstack([along, np.where(few, changed, rows)]))
        return np.vstack([rows[space.allowed(rows)], near(space, seeds, width, third, random)])


class _ModelledFront:
    """The front as the models see it, and the scale on which a gain is measured."""

    def __init__(self, models: Models) -> None:
        self.models, self.runs = models, models.data.pooled
        rows = trusted(models, self.runs.rows[self.runs.feasible])
        # The models' own values at the runs, not the luckiest observations, so that noise cannot set the bar.
        costs = self.costs(rows)
        front = non_dominated(costs)
        self.leaders, self.front = rows[front], costs[front]

    def costs(self, rows: Array) -> Array:
        objectives = self.models.problem.objectives.items()
        return np.column_stack([factor * self.models.regressor(name).predict(rows) for name, factor in objectives])

    @cached_property
    def floors(self) -> Array:
        """The least value of each cost if several runs share it, and otherwise minus infinity.

        Such a cost has probably reached its bound, as a loss does at zero. A smooth model still sees gains beyond it.
        """
        costs = self.runs.costs[self.runs.ran]
        least = costs.min(axis=0)
        tied = (costs - least <= 1e-9 * (np.median(costs, axis=0) - least)).sum(axis=0) > 1
        return np.where(tied, least, -np.inf)

    def set_scale(self, candidates: Array) -> None:
        """From the front, and from what the candidates that are likely to be feasible would add to it."""
        if len(self.front):
            likely = candidates[log_feasible(self.models, candidates) > LIKELY]
            self.least, self.span = extent(np.vstack([self.front, self.costs(likely)]))

    def border_near(self, row: Array) -> LocalBorder | None:
        """The facets at the design of the front that is nearest to `row`, if they predict well enough."""
        if self.runs.ran.all() or not len(self.leaders) or self.models.problem.space.discrete.all():
            return None
        border = LocalBorder(self.models, self.leaders[design.gaps(self.leaders, row[None]).argmin()])
        return border if border.share > 0.05 else None


@dataclass(frozen=True)
class _Gain:
    """Scores rows as if the pending ones had run just as the models expect."""

    modelled: _ModelledFront
    pending: Array
    border: LocalBorder | None = None

    @property
    def models(self) -> Models:
        return self.modelled.models

    @cached_property
    def p_pending(self) -> Array:
        return np.exp(log_feasible(self.models, self.pending))

    def __call__(self, rows: Array) -> Array:
        if not len(rows):
            return np.empty(0)
        score = log_feasible(self.models, rows, self.border.reliable(rows) if self.border else None)
        for row, chance in zip(self.pending, self.p_pending, strict=True):
            score += log_crowding(rows, row, chance, self.modelled.runs.rows)
        # Until a run is feasible, any feasible run will do.
        if len(self.modelled.front):
            score += self._log_nearness(rows)
            outcomes = [self._outcomes(at, rows) for at in range(len(self.modelled.span))]
            with np.errstate(divide="ignore"):
                score += np.log(np.maximum(expected_hypervolume_gain(self._boxes, outcomes), 0))
        return np.where(design.gaps(rows, self.modelled.runs.rows) > design.SAME_POINT, score, -np.inf)

    def _log_nearness(self, rows: Array) -> Array | float:
        """Most runs stay near a design of the front. Any integer or choice counts as near."""
        settings, free = self.models.settings.front, ~self.models.problem.space.discrete
        if not free.any() or (len(self.modelled.runs) + len(self.pending)) % settings.anywhere_every == 0:
            return 0.0
        return log_nearness(rows[:, free], self.modelled.leaders[:, free], settings.reach * np.sqrt(free.sum()))

    @cached_property
    def _boxes(self) -> OpenBoxes:
        modelled, settings = self.modelled, self.models.settings.front
        costs = np.vstack([modelled.front, modelled.costs(self.pending[self.p_pending > 0.5])])
        reference = np.full(len(modelled.span), 1 + settings.margin + settings.early_margin / len(modelled.front))
        return OpenBoxes((costs - modelled.least) / modelled.span, reference)

    def _outcomes(self, objective: int, rows: Array) -> Outcomes:
        name, factor = list(self.models.problem.objectives.items())[objective]
        regressor, values = self.models.regressor(name), []
        for model in regressor.models_:
            at = model.at(rows)
            sd = at.sd
            if len(self.pending):
                seen = model.at(self.pending)
                roots = np.sqrt(self.p_pending / (model.nugget + 1e-6 * seen.sd**2))
                lower = factorise(model.posterior.covariance(seen, seen), roots)
                told = solve_triangular(lower, roots[:, None] * model.posterior.covariance(seen, at), lower=True)
                left, least = sd**2 - (told**2).sum(axis=0), 1e-6 * sd**2
                sd = np.sqrt(np.maximum(left, least))
            values.append(model.to_output(at.mean + DEVIATIONS[:, None] * sd, np.zeros(1))[0])
        costs, chances = factor * np.vstack(values), np.outer(regressor.weights_, CHANCES).ravel()
        floor = self.modelled.floors[objective]
        costs = np.where(chances @ (costs < floor) > SURE, costs, np.maximum(costs, floor))
        # A warp's long tail could otherwise promise a gain of any size.
        return np.clip((costs - self.modelled.least[objective]) / self.modelled.span[objective], -3, 10), chances
