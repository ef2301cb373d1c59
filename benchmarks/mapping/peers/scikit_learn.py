"""The scikit-learn baseline: ARD Matern 5/2, with straddle for limits and uncertainty sampling for crashes."""

import warnings
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.mapping.problems import Case
from shoalmap.acquisitions.design import sobol_design
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

CANDIDATES = 2048


class ScikitLearn:
    """Refits for every point and takes the best of a random pool. With `active` false, it follows a Sobol design."""

    def __init__(self, case: Case, seed: int, active: bool) -> None:
        self._case, self._problem, self._seed, self._active = case, case.problem, seed, active
        self._random = np.random.default_rng(seed)
        self._points: list[Point] = []
        self._outputs: list[dict[str, float] | None] = []

    def tell(self, point: Point, outputs: dict[str, float] | None) -> None:
        self._points.append(point)
        self._outputs.append(outputs)

    def ask(self, count: int) -> list[Point]:
        space = self._problem.space
        if not self._active:
            return space.decode(sobol_design(space, space.encode(self._points), count, self._seed))
        pool = space.snap(self._random.random((CANDIDATES, space.dimension)))
        p_runs, limits = self._predict(pool)
        # With both crashes and limits, the two rules take turns.
        if not limits or (self._case.p_runs and len(self._points) % 2):
            score = -np.abs(p_runs - 0.5)
        else:
            score = np.min([1.96 * sd - outside for outside, sd in limits], axis=0)
            score = np.minimum(score, np.max([1.96 * sd - np.abs(outside) for outside, sd in limits], axis=0))
            score[p_runs < 0.5] -= 1e6
        return space.decode(pool[np.argsort(-score)[:count]])

    def feasible(self, rows: Array) -> Any:
        p_runs, limits = self._predict(rows)
        return (p_runs >= 0.5) & np.all([outside <= 0 for outside, _ in limits], axis=0)

    def _predict(self, pool: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """The chance to run and, for each limit in standard units, how far outside it the mean is, and the sd."""
        rows, ran = self._problem.space.encode(self._points), np.array([run is not None for run in self._outputs])
        scales = np.full(rows.shape[1], 0.5)
        kernel = ConstantKernel(1.0, (1e-2, 1e4)) * Matern(scales, (1e-2, 1e2), nu=2.5)
        p_runs, limits = np.ones(len(pool)), []
        with warnings.catch_warnings(action="ignore"):
            if not ran.all():
                # A large, fixed amplitude suits labels without noise. It did better here than a fitted one.
                sharp = ConstantKernel(1e3, "fixed") * Matern(scales, (0.05, 10), nu=2.5)
                p_runs = (
                    GaussianProcessClassifier(kernel if self._case.replicates > 1 else sharp)
                    .fit(rows, ran)
                    .predict_proba(pool)[:, 1]
                )
            for name, limit in self._problem.limits.items():
                values = np.array([run[name] for run in self._outputs if run is not None])
                noisy = kernel + WhiteKernel(1e-2) if self._case.noise else kernel
                model = GaussianProcessRegressor(noisy, alpha=1e-8, normalize_y=True).fit(rows[ran], values)
                mean, sd = model.predict(pool, return_std=True)
                outside = np.maximum(limit.lower - mean, mean - limit.upper)
                limits.append((outside / values.std(), sd / values.std()))
        return p_runs, limits
