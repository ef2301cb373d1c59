"""The scikit-learn baseline: ARD Matern 5/2, with straddle for limits and uncertainty sampling for crashes."""

import warnings
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

from shoalmap.acquisitions.design import farthest, sobol_design
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem

CANDIDATES = 2048
SHORTLIST = 10
"""A batch is spread over this many of the best candidates for each of its points."""
WIDE = 20
"""The ratio of an output's largest value to its least, past which its log is taken."""


class ScikitLearn:
    """Refits for every batch and takes the best of a random pool.

    With `active` false, it follows a Sobol design. `noisy` tells it that results scatter, which shoalmap is not told.
    With `logs`, it takes the log of a positive output whose range is wide.
    """

    def __init__(
        self, problem: Problem, seed: int, active: bool = True, noisy: bool = False, logs: bool = False
    ) -> None:
        self._problem, self._seed, self._active, self._noisy, self._logs = problem, seed, active, noisy, logs
        self._random = np.random.default_rng(seed)
        self._points: list[Point] = []
        self._outputs: list[dict[str, float] | None] = []

    def tell(self, point: Point, outputs: dict[str, float] | None) -> None:
        self._points.append(point)
        self._outputs.append(outputs)

    def ask(self, count: int) -> list[Point]:
        space = self._problem.space
        taken = space.encode(self._points)
        if not self._active:
            return space.decode(sobol_design(space, taken, count, self._seed))
        pool = space.snap(self._random.random((CANDIDATES, space.dimension)))
        p_runs, limits = self._predict(pool)
        if not limits:
            score = -np.abs(p_runs - 0.5)
        elif count > 1:
            score = -np.abs(_joint(p_runs, limits) - 0.5)
        elif None in self._outputs and len(self._points) % 2:
            # With both crashes and limits, the two rules take turns.
            score = -np.abs(p_runs - 0.5)
        else:
            score = np.min([1.96 * sd - outside for outside, sd in limits], axis=0)
            score = np.minimum(score, np.max([1.96 * sd - np.abs(outside) for outside, sd in limits], axis=0))
            score[p_runs < 0.5] -= 1e6
        best = pool[np.argsort(-score)]
        return space.decode(best[:1] if count == 1 else farthest(best[: SHORTLIST * count], taken, count))

    def feasible(self, rows: Array) -> Any:
        p_runs, limits = self._predict(rows)
        return (p_runs >= 0.5) & np.all([outside <= 0 for outside, _ in limits], axis=0)

    def probability(self, rows: Array) -> Array:
        return _joint(*self._predict(rows))

    def _predict(self, pool: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """The chance to run and, for each limit in standard units, how far outside it the mean is, and the sd."""
        rows, ran = self._problem.space.encode(self._points), np.array([run is not None for run in self._outputs])
        scales = np.full(rows.shape[1], 0.5)
        kernel = ConstantKernel(1.0, (1e-2, 1e4)) * Matern(scales, (1e-2, 1e2), nu=2.5)
        p_runs = np.ones(len(pool))
        with warnings.catch_warnings(action="ignore"):
            if not ran.all():
                # A large, fixed amplitude suits labels without noise. It did better here than a fitted one.
                sharp = ConstantKernel(1e3, "fixed") * Matern(scales, (0.05, 10), nu=2.5)
                model = GaussianProcessClassifier(kernel if self._noisy else sharp).fit(rows, ran)
                p_runs = model.predict_proba(pool)[:, 1]
            kernel = kernel + WhiteKernel(1e-2) if self._noisy else kernel
            return p_runs, [self._outside(name, kernel, rows[ran], pool) for name in self._problem.limits]

    def _outside(self, name: str, kernel: Kernel, rows: Array, pool: Array) -> tuple[Array, Array]:
        limit, values = self._problem.limits[name], np.array([run[name] for run in self._outputs if run is not None])
        bounds = np.array([limit.lower, limit.upper])
        if self._logs and wide(values):
            values, bounds = np.log(values), np.log(np.maximum(bounds, 0))
        model = GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True).fit(rows, values)
        mean, sd = model.predict(pool, return_std=True)
        return np.maximum(bounds[0] - mean, mean - bounds[1]) / values.std(), sd / values.std()


def wide(values: Array) -> bool:
    return bool(0 < WIDE * values.min() < values.max())


def _joint(p_runs: Array, limits: list[tuple[Array, Array]]) -> Array:
    return np.prod([p_runs, *(ndtr(-outside / np.maximum(sd, 1e-12)) for outside, sd in limits)], axis=0)
