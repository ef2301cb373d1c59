"""One local search: a trust region that follows from the runs alone, taken one at a time in their order."""

from functools import cached_property

import numpy as np

from shoalmap.acquisitions.optimise.border import Border, Facets
from shoalmap.acquisitions.optimise.interpolation import Interpolant, interpolate, points_wanted
from shoalmap.acquisitions.optimise.knobs import T
from shoalmap.acquisitions.optimise.runs import SAME, Indices, Mask, Runs
from shoalmap.study.space import Array

FIRST_RADIUS = 0.1
LARGEST_RADIUS = 0.5
SMALLEST_RADIUS = 1e-6
POISED = 0.01
"""The least coverage of any direction at which the models are believed."""


class View:
    """The runs as seen from a centre. Only the `free` columns move: runs that differ in the others are left out."""

    def __init__(self, runs: Runs, centre: int, free: Mask, penalise: bool) -> None:
        self.runs, self.centre, self.free, self.penalise = runs, centre, free, penalise
        offsets = runs.rows - runs.rows[centre]
        self.steps = offsets[:, free]
        self.lengths = np.linalg.norm(self.steps, axis=1)
        self.dimension = self.steps.shape[1]
        alike = np.flatnonzero((np.abs(offsets[:, ~free]) <= SAME).all(axis=1))
        self.near: Indices = alike[np.argsort(self.lengths[alike], kind="stable")]

    @cached_property
    def support(self) -> Indices:
        """The runs that the models pass through, nearest first."""
        usable = (self.runs.known | (self.penalise & ~self.runs.ran)) & (self.lengths > SAME)
        return self.near[usable[self.near]][: points_wanted(self.dimension)]

    @cached_property
    def model(self) -> Interpolant:
        return self.model_with(self.steps[:0])

    def model_with(self, refused: Array) -> Interpolant:
        """The models, if the steps `refused` had crashed too. A crash takes the worst values of the runs nearest it."""
        known = np.append(self.support[self.runs.known[self.support]], self.centre)
        steps = np.vstack([self.steps[self.support], refused])
        values = np.vstack([self.runs.values[self.support], np.full((len(refused), self.runs.values.shape[1]), np.nan)])
        if (crashed := np.isnan(values[:, 0])).any():
            distances = np.square(steps[crashed, None] - self.steps[known]).sum(axis=2)
            values[crashed] = self.runs.values[known[distances.argsort(axis=1)[:, : self.dimension + 1]]].max(axis=1)
        return interpolate(self.runs.values[self.centre], steps, values)

    def coverage(self, radius: float, planned: Array | None = None) -> tuple[Array, Array]:
        """How well the support spans each principal direction at this radius, worst first, and those directions."""
        steps = self.steps[self.support] if planned is None else np.vstack([self.steps[self.support], planned])
        lengths = np.linalg.norm(steps, axis=1, keepdims=True) + SAME
        spans = steps / np.maximum(lengths, radius / 3) * np.minimum(3 * radius / lengths, 1) ** 2
        amounts, directions = np.linalg.eigh(spans.T @ spans)
        return np.abs(amounts), directions.T


class Region:
    """A centre, which is the best run of this search, and the radius within which the models are trusted."""

    def __init__(self, runs: Runs, centre: int, free: Mask, crash_handling: str) -> None:
        self.view = View(runs, centre, free, crash_handling == "penalty")
        self.constrained = crash_handling == "constrain"
        self.radius = FIRST_RADIUS
        self.own: list[int] = []
        """The runs that fell within the region."""
        self.centres: list[int] = []
        """The centre after each of them."""
        self.backing = np.zeros(runs.values.shape[1] - 1)
        """A step d stays backing * |d|^2 inside each limit: about what the models lately got wrong."""
        self.mend_geometry = False
        self._overshot = False
        self._border = Border(self.view.dimension)
        self._lessons = [(len(runs), centre)]

    def facets(self) -> Facets:
        """The crash border. It is learned only when asked for, so searches that are over cost a resumed study little."""
        for count, centre in self._lessons:
            view = View(self.view.runs.first(count), centre, self.view.free, False)
            self._border.learn(view.steps, view.runs.ran, view.near)
        self._lessons = []
        return self._border.facets

    @property
    def at_border(self) -> bool:
        """Whether a run of this search has crashed lately."""
        return not self.view.runs.ran[self.own[-2 * self.view.dimension - 6 :]].all()

    def take(self, runs: Runs) -> None:
        """Learn from the last of `runs`."""
        view, new = self.view, len(runs) - 1
        offset = runs.rows[new] - runs.rows[view.centre]
        step = offset[view.free]
        inside = np.abs(offset[~view.free]).max(initial=0) <= SAME and np.linalg.norm(step) <= 2 * self.radius
        improved = runs.beats(new, view.centre)
        if inside:
            self._resize(runs, step, improved)
        centre = new if improved else view.centre
        if inside or improved:
            self.own.append(new)
            self.centres.append(centre)
        if improved and not inside:
            self.radius = max(self.radius, min(float(np.linalg.norm(offset)), FIRST_RADIUS))
        self.view = View(runs, centre, view.free, view.penalise)
        self._lessons.append((len(runs), centre))

    def _resize(self, runs: Runs, step: Array, improved: bool) -> None:
        view, length = self.view, float(np.linalg.norm(step))
        mending, self.mend_geometry = self.mend_geometry, False
        if len(view.support) < view.dimension:
            self.radius *= 1.0 if runs.known[-1] else 0.8
            return
        if not runs.known[-1]:
            # Where the border is in the subproblem, a crash is news of the border and no fault of the models.
            self.radius *= T.get("crash", 0.99) if self.constrained else 0.7
            return
        before, expected, found = runs.values[view.centre], view.model(step), runs.values[-1]
        self.backing = np.maximum(np.abs(found - expected)[1:] / (length**2 + SAME**2), self.backing * T.get("back", 0.3))
        if runs.feasible[view.centre]:
            promised, gained = before[0] - expected[0], before[0] - found[0]
        else:
            promised, gained = (float(runs.shortfall(before) - runs.shortfall(after)) for after in (expected, found))
        overshot, self._overshot = self._overshot, not improved and gained > 0
        decay = T.get("dec", 0.95) if self.at_border else 0.5
        if promised <= 0 and (mending or self.at_border):
            self.radius *= decay if self.at_border else 1.0
        elif improved and gained > 0.7 * promised:
            self.radius = min(max(decay * self.radius, 2 * length), LARGEST_RADIUS)
        elif improved and gained > 0.1 * promised:
            self.radius = max(decay * self.radius, length)
        elif overshot or not self._overshot:
            self.mend_geometry = bool(view.coverage(self.radius)[0][0] < T.get("poised", POISED))
            self.radius = max(min(length, self.radius) / 2, self.radius * (0.7 if self.mend_geometry else 0.3))
