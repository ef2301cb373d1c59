"""One local search: a trust region that follows from the runs alone, taken one at a time in their order."""

from functools import partial

import numpy as np

from shoalmap.acquisitions.settings import TrustRegionSettings
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.arrays import SAME
from shoalmap.surrogates.local.border import Border
from shoalmap.surrogates.local.evaluations import Evaluations
from shoalmap.surrogates.local.neighbourhood import Neighbourhood


class TrustRegion:
    """A centre, which is the best run of this search, and the radius within which the models are trusted."""

    def __init__(self, problem: Problem, settings: TrustRegionSettings, runs: Evaluations, centre: int) -> None:
        self.settings = settings
        self.view = Neighbourhood(runs, centre, ~problem.space.discrete, problem.crash_handling == "penalty")
        self.constrained = problem.crash_handling == "constrain"
        self.radius = self.settings.first_radius
        self.own: list[int] = []
        """The runs that fell within the region."""
        self.centres: list[int] = []
        """The centre after each of them."""
        self.backing = np.zeros(runs.values.shape[1] - 1)
        """A step d stays backing * |d|^2 inside each limit: about what the models lately got wrong."""
        self.mend_geometry = False
        self._latest = 2 * self.view.dimension + 6
        """How many runs count as recent."""
        self._overshot = False
        self._rough_steps: list[bool] = []
        trust_sign = problem.warning_sign != "auto"
        self._new_border = partial(Border, self.view.dimension, problem.seed, trust_sign, settings.border)
        self._border = self._new_border()
        self._updates = [(len(runs), centre)]

    def border(self) -> Border:
        """It is learned only when asked for, so finished searches cost a resumed study little."""
        for count, centre in self._updates:
            self._border.learn(Neighbourhood(self.view.runs.first(count), centre, self.view.free, penalise=False))
        self._updates = []
        return self._border

    @property
    def at_border(self) -> bool:
        """Whether a run of this search has crashed lately."""
        return not self.view.runs.ran[self.own[-self._latest :]].all()

    @property
    def has_converged(self) -> bool:
        """Whether the radius is tiny or, since the border can cut steps far shorter, half of the latest runs are."""
        latest = self.view.lengths[self.own[-self._latest :]]
        closed_in = len(latest) == self._latest and np.median(latest) < self.settings.shortest_step
        return bool(closed_in or self.radius < self.settings.smallest_radius)

    @property
    def rough(self) -> bool:
        """Whether the models were wrong about most of the latest short steps."""
        return sum(self._rough_steps[-self.settings.rough_steps :]) > 0.7 * self.settings.rough_steps

    @property
    def stride(self) -> float:
        """The radius, or more if the centre has lately moved further.

        The runs of a batch are judged one by one, each against the best before it, which shrinks the radius unduly.
        """
        centres = self.view.runs.rows[self.centres[-self._latest :]]
        moves = np.linalg.norm(np.diff(centres, axis=0), axis=1)
        return float(np.clip(2 * moves.max(initial=0), self.radius, self.settings.largest_radius))

    def take(self, runs: Evaluations) -> None:
        """Learn from the last of `runs`."""
        view, new = self.view, len(runs) - 1
        offset = runs.rows[new] - runs.rows[view.centre]
        step = offset[view.free]
        inside = np.abs(offset[~view.free]).max(initial=0) <= SAME and np.linalg.norm(step) <= 2 * self.radius
        improved = runs.beats(new, view.centre)
        if inside:
            self._resize(runs, step, improved)
        centre = new if improved else view.centre
        if improved and not inside:
            self.radius = max(self.radius, min(float(np.linalg.norm(offset)), self.settings.first_radius))
        self.view = Neighbourhood(runs, centre, view.free, view.penalise)
        if inside or improved:
            self.own.append(new)
            self.centres.append(centre)
            if len(self.own) % self.settings.memory == 0:
                self._border, self._updates = self._new_border(), []
            self._updates.append((len(runs), centre))

    def _resize(self, runs: Evaluations, step: Array, improved: bool) -> None:
        view, length = self.view, float(np.linalg.norm(step))
        mending, self.mend_geometry = self.mend_geometry, False
        if len(view.support) < view.dimension:
            self.radius *= 1.0 if runs.ran[-1] else 0.8
            return
        if not runs.ran[-1]:
            # Where the border is in the subproblem, a crash corrects the border and says nothing against the models.
            self.radius *= 0.99 if self.constrained else 0.7
            return
        before, expected, found = runs.values[view.centre], view.model(step), runs.values[-1]
        # Over a very short step the error is mostly rounding. Scaled up, it would keep the next steps as short.
        span = max(length, self.radius / 4) if runs.feasible[-1] else length
        self.backing = np.maximum(np.abs(found - expected)[1:] / (span**2 + SAME**2), self.backing * 0.3)
        if length < self.settings.short_step:
            self._rough_steps.append(self._is_rough(length, expected, found))
        if runs.feasible[view.centre]:
            promised, gained = before[0] - expected[0], before[0] - found[0]
        else:
            promised, gained = (float(runs.shortfall(before) - runs.shortfall(after)) for after in (expected, found))
        overshot, self._overshot = self._overshot, not improved and gained > 0
        # At the border a step is short because a facet stops it, not because the optimum is near.
        decay = 0.95 if self.at_border else 0.5
        if promised <= 0 and (mending or self.at_border):
            self.radius *= decay if self.at_border else 1.0
        elif improved and gained > 0.7 * promised:
            self.radius = min(max(decay * self.radius, 2 * length), self.settings.largest_radius)
        elif improved and gained > 0.1 * promised:
            self.radius = max(decay * self.radius, length)
        elif overshot or not self._overshot:
            self.mend_geometry = bool(view.coverage(self.radius)[0][0] < self.settings.poised)
            self.radius = max(min(length, self.radius) / 2, self.radius * (0.7 if self.mend_geometry else 0.3))

    def _is_rough(self, length: float, expected: Array, found: Array) -> bool:
        """Whether a short step left the cost unchanged, or the cost or a nearby limit was far from its model.

        For a smooth output the error shrinks faster than the step. At a kink, a jump or noise it does not.
        """
        view = self.view
        before, far = view.runs.values[view.centre], view.runs.ran & (view.lengths > self.settings.short_step)
        if not far.any():
            return False
        most = length * (np.abs(view.runs.values[far] - before) / view.lengths[far, None]).max(axis=0)
        matters = np.append(True, np.abs(before[1:]) < most[1:])
        wrong = np.abs(found - expected) > self.settings.rough_error * most
        return bool(found[0] == before[0] or (wrong & matters).any())
