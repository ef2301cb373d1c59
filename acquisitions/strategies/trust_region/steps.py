"""The next runs of a local search: steps that the models favour, and steps that teach the models."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from shoalmap.acquisitions.criteria.archissur import archissur
from shoalmap.acquisitions.criteria.context import CriterionContext, Link
from shoalmap.acquisitions.strategies.trust_region.region import TrustRegion
from shoalmap.acquisitions.strategies.trust_region.subproblem import Subproblem
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.arrays import SAME, is_among
from shoalmap.surrogates.conditions import Belief
from shoalmap.surrogates.local.facets import Facets, features


def local_rows(
    problem: Problem, region: TrustRegion, pending: Array, count: int, random: Generator, capped: bool
) -> Array:
    """Up to `count` new rows. If `capped`, a batch larger than a region can use is left to the global search."""
    stepper = Stepper(problem, region, pending, random)
    if capped:
        count = min(count, 2 * region.view.dimension + 4 - len(stepper.planned))
    rows = [row for _ in range(count) if (row := stepper.next_row()) is not None]
    return np.reshape(rows, (-1, problem.space.dimension))


def local_archissur(facets: Facets, candidates: Array, steps: Array, weights: Array) -> Array:
    """ARCHISSUR with each facet as a condition, and the promising `steps` as its nodes."""
    (mean, sd), (step_mean, step_sd) = facets.moments(candidates), facets.moments(steps)
    correlations = features(candidates) @ facets.covariance @ features(steps).T / sd[:, :, None] / step_sd[:, None, :]
    links = [
        Link(Belief(-h, None, np.ones(1)), Belief(-k, None, np.ones(1)), partial(np.asarray, correlation), 1)
        for h, k, correlation in zip(mean / sd, step_mean / step_sd, correlations, strict=True)
    ]
    return archissur(CriterionContext(candidates, links, weights, candidates[:0], 1.0))


class Stepper:
    """Chooses rows one after another, each allowing for those before it."""

    def __init__(self, problem: Problem, region: TrustRegion, pending: Array, random: Generator) -> None:
        self.problem, self.region, self.view, self.random = problem, region, region.view, random
        self.settings, self.centre = region.settings, self.view.runs.rows[self.view.centre]
        self.taken = np.vstack([self.view.runs.rows, pending])
        offsets = pending - self.centre
        self.planned = offsets[np.linalg.norm(offsets, axis=1) <= 3 * region.stride][:, self.view.free]
        """The steps of this region whose runs are not back yet."""
        self.low, self.high = -self.centre[self.view.free], 1 - self.centre[self.view.free]

    @cached_property
    def facets(self) -> Facets:
        if self.problem.crash_handling == "penalty":
            return Facets.none(self.view.dimension)
        return self.region.border().facets

    def next_row(self) -> Array | None:
        turn = len(self.planned)
        step = None
        if len(self.view.support) >= self.view.dimension and not (self.region.mend_geometry and not turn):
            step = self._model_step(turn)
        if step is None:
            step = self._geometry_step()
        if step is None:
            return None
        row = self._rows(step[None])[0]
        self.planned, self.taken = np.vstack([self.planned, step]), np.vstack([self.taken, row])
        return row

    def _rows(self, steps: Array) -> Array:
        rows = np.tile(self.centre, (len(steps), 1))
        rows[:, self.view.free] += steps
        return self.problem.space.snap(rows)

    def _model_step(self, turn: int) -> Array | None:
        radii = self.settings.batch_radii
        radius = self.region.stride * radii[turn % len(radii)] if turn else self.region.radius
        rules = self._rules if self.problem.require else None
        subproblem = Subproblem(self.view.model, self.low, self.high, rules, self.region.backing)
        at_border = self.region.constrained and len(self.facets) > 0
        if at_border:
            step = self._step_past_facets(subproblem) if not turn and len(self.view.runs) % 3 == 0 else None
            if step is None:
                doubtful = len(self.facets) > 1 and not self.region.border().follows_signs
                tests = doubtful and self.random.random() < self.settings.facet_tests
                step = self._step_past_one_facet(subproblem, radius) if tests else self._border_step(subproblem, radius)
        elif self.problem.crash_handling == "screen":
            step = self._screened_step(subproblem, radius)
        else:
            step = subproblem.solve(radius)
        step = self._allowed_part(step)
        length = np.linalg.norm(step)
        crowded = (np.linalg.norm(self.planned - step, axis=1) < (0.01 if at_border else 0.2) * length).any()
        return None if crowded or is_among(self._rows(step[None])[0], self.taken) else step

    def _step_past_facets(self, subproblem: Subproblem) -> Array | None:
        """The models' own minimum, if it is close by and has not crashed twice: the facets in the way may be false."""
        reach = 3 * self.region.radius
        step = subproblem.solve(reach)
        length, crashes = np.linalg.norm(step), self.view.steps[~self.view.runs.ran]
        refuted = (np.linalg.norm(crashes - step, axis=1) < length / 2).sum() >= 2
        return None if refuted or length > 0.9 * reach else step

    def _step_past_one_facet(self, subproblem: Subproblem, radius: float) -> Array:
        """A step that ignores one facet in the way, most often one that few crashes support.

        A false facet gives way only a little with each run that passes it, so the search would creep along behind it.
        """
        blocked = subproblem.solve(radius, self.facets)
        length, (margins, slopes) = float(np.linalg.norm(blocked)), self.facets.margins(blocked)
        in_the_way = margins < (1e-3 * length + SAME) * np.linalg.norm(slopes, axis=1)
        support = self.facets.sole_causes(self.view.steps[~self.view.runs.ran]) + 0.5
        tested = np.where(in_the_way, support * self.random.exponential(size=len(support)), np.inf).argmin()
        others = self.facets.without(int(tested))
        step = subproblem.solve(min(radius, 4 * length + radius / 10), others.drawn(self.random))
        return subproblem.nearest_inside(step, others, self._depth)

    @property
    def _depth(self) -> float:
        """How many deviations a step stays inside each facet."""
        streak = int(np.argmax(self.view.runs.ran[::-1]))
        return self.settings.depth + self.settings.depth_per_crash * min(streak, self.settings.longest_streak)

    def _border_step(self, subproblem: Subproblem, radius: float) -> Array:
        """The optimum under a border drawn from the posterior, moved to where each facet is a little likelier to hold.

        After runs that gained nothing it is the border that holds progress back, and ARCHISSUR picks among several.
        """
        centres, wait = self.region.centres, self.settings.held_back
        held_back = len(centres) > wait and centres[-wait - 1] == self.view.centre
        draws = [self.facets.drawn(self.random) for _ in range(self.settings.draws if held_back else 1)]
        optima = np.array([subproblem.solve(radius, facets) for facets in draws])
        steps = np.array([subproblem.nearest_inside(step, self.facets, self._depth) for step in optima])
        if not held_back:
            return np.asarray(steps[0])
        corners = np.vstack([optima, steps, np.zeros(self.view.dimension)])
        cloud = self.random.dirichlet(np.full(len(corners), 0.3), 60) @ corners
        gains = np.array([self.view.model.value[0] - self.view.model(step)[0] for step in cloud])
        weights = np.maximum(gains, 0) + 1e-9 * np.abs(gains).max() + 1e-300
        return np.asarray(steps[local_archissur(self.facets, steps, cloud, weights / weights.sum()).argmax()])

    def _screened_step(self, subproblem: Subproblem, radius: float) -> Array:
        """A step that would probably crash is not run. It is treated as if it had crashed."""
        refused = self.planned[:0]
        while True:
            step = subproblem.solve(radius * 0.7 ** len(refused))
            if len(refused) == self.settings.screenings or self.facets.p_runs(step[None])[0] >= 0.5:
                return step
            refused = np.vstack([refused, step])
            subproblem = replace(subproblem, model=self.view.model_with(refused))

    def _geometry_step(self) -> Array | None:
        """The step that is likely to run, in the direction that the runs so far say least about."""
        radius, dimension = self.region.radius, self.view.dimension
        amounts, directions = self.view.coverage(radius, self.planned)
        others = self.random.normal(size=(40, dimension))
        units = np.vstack([directions, -directions, others / np.linalg.norm(others, axis=1)[:, None]])
        steps = np.clip(np.vstack([units * radius * part for part in (1, 1 / 3, 1 / 10, 1 / 100)]), self.low, self.high)
        rows = self._rows(steps)
        novelty = np.log1p(((steps @ directions.T / radius) ** 2 / (amounts + 1e-3)).sum(axis=1))
        score = novelty * self.facets.p_runs(steps) ** 2
        if len(self.view.support):
            # Between two directions that teach as much, take the one that goes downhill.
            score *= 1 - 1e-3 * np.sign(steps @ self.view.model.gradient[0])
        order = np.argsort(-score, kind="stable")
        order = order[self.problem.space.allowed(rows[order])]
        return next((steps[at] for at in order if not is_among(rows[at], self.taken)), None)

    def _rules(self, step: Array) -> tuple[Array, Array]:
        """The margins of the `require` rules, as distances, and their gradients by differences toward the inside."""
        nudges = np.where(step > (self.low + self.high) / 2, -1e-8, 1e-8)
        margins = self.problem.space.rule_margins(self._rows(np.vstack([step, step + np.diag(nudges)])))
        return margins[0], ((margins[1:] - margins[0]) / nudges[:, None]).T

    def _allowed_part(self, step: Array) -> Array:
        """The step, cut back if the solver left it outside a rule."""
        if not self.problem.require:
            return step
        parts = np.array([1, 0.999, 0.99, 0.9, 0.7, 0.5, 0.25, 0.1, 0])[:, None] * step
        return np.asarray(parts[self.problem.space.allowed(self._rows(parts)).argmax()])
