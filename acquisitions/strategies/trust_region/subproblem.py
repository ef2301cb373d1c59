"""The trust-region subproblem: the best step that the models, the bounds, the rules and the crash border allow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize, nnls

from shoalmap.study.space.space import Array
from shoalmap.surrogates.local.facets import Facets
from shoalmap.surrogates.local.quadratics import Interpolant

Margins = tuple[Array, Array]
"""Values that must be at least 0, and their gradients."""
INSIDE = 1e-9
"""How far inside each limit and rule a step stays, so that rounding cannot put it outside."""
SHORTFALL_PRICE = 30.0


@dataclass(frozen=True)
class Subproblem:
    model: Interpolant
    low: Array
    high: Array
    """The bounds, as steps."""
    rules: Callable[[Array], Margins] | None
    backing: Array

    def solve(self, radius: float, facets: Facets | None = None) -> Array:
        """The step of least modelled cost, inside every facet.

        The variables are the step in radii and, at a high price, a slack for each limit that the centre breaks.
        """
        model, dimension = self.model, len(self.low)
        size = radius * (np.linalg.norm(model.gradient[0]) + radius * np.linalg.norm(model.curvature[0])) + 1e-300
        at_centre, slopes = self._margins(np.zeros(dimension), facets)
        scales = radius * np.linalg.norm(slopes, axis=1)
        scales = np.where(scales > 0, scales, 1.0)
        broken = np.flatnonzero(model.value[1:] > 0)
        slack = np.eye(len(scales))[:, broken]
        prices = np.full(len(broken), SHORTFALL_PRICE)

        def cost(variables: Array) -> tuple[float, Array]:
            step = radius * variables[:dimension]
            change = (model(step)[0] - model.value[0]) / size + prices @ variables[dimension:]
            return change, np.concatenate([model.slopes(step)[0] * radius / size, prices])

        @lru_cache(1)
        def margins(key: bytes) -> Margins:
            variables = np.frombuffer(key)
            unit = variables[:dimension]
            values, slopes = self._margins(radius * unit, facets)
            jacobian = np.zeros((len(values) + 1, len(variables)))
            jacobian[:-1, :dimension], jacobian[:-1, dimension:] = slopes * (radius / scales[:, None]), slack
            jacobian[-1, :dimension] = -2 * unit
            return np.append(values / scales + slack @ variables[dimension:] - INSIDE, 1 - unit @ unit), jacobian

        bounds = list(zip(np.maximum(self.low / radius, -1), np.minimum(self.high / radius, 1), strict=True))
        found = minimize(
            cost,
            np.concatenate([np.zeros(dimension), -(at_centre / scales)[broken]]),
            jac=True,
            method="SLSQP",
            bounds=bounds + [(0, None)] * len(broken),
            constraints={
                "type": "ineq",
                "fun": lambda variables: margins(variables.tobytes())[0],
                "jac": lambda variables: margins(variables.tobytes())[1],
            },
            options={"maxiter": 50, "ftol": 1e-10},
        )
        unit = np.nan_to_num(found.x[:dimension])
        return np.asarray(np.clip(radius * unit / max(np.linalg.norm(unit), 1.0), self.low, self.high))

    def nearest_inside(self, step: Array, facets: Facets, depth: float) -> Array:
        """The least change to `step` that puts it `depth` deviations inside every facet, and within all else."""
        dimension, eye = len(step), np.eye(len(step))
        facets = facets.narrowed(depth * facets.moments(step[None])[1][:, 0])
        for _ in range(3):
            values, slopes = self._margins(step, facets)
            norms = np.linalg.norm(slopes, axis=1) + 1e-300
            needs = np.concatenate([np.maximum(-values, -norms) / norms, self.low - step, step - self.high])
            if not 0 < (size := needs.max()) < 1:
                break
            # Lawson and Hanson's least-distance problem, through its dual.
            normals, shares = slopes / norms[:, None], (needs / size).clip(-1e6)
            matrix = np.vstack([np.vstack([normals, eye, -eye]).T, shares])
            target = np.eye(dimension + 1)[-1]
            residual = matrix @ nnls(matrix, target, maxiter=100 * len(needs))[0] - target
            if abs(residual[-1]) < 1e-6:
                break
            step = step - size * residual[:-1] / residual[-1]
        return np.asarray(np.clip(step, self.low, self.high))

    def _margins(self, step: Array, facets: Facets | None) -> Margins:
        """Of the limits first, then the rules and the facets."""
        parts = [(np.empty(0), np.empty((0, len(step))))]
        if len(self.backing):
            excess = self.model(step)[1:] + self.backing * (step @ step)
            parts.append((-excess, -self.model.slopes(step)[1:] - 2 * self.backing[:, None] * step))
        if self.rules:
            parts.append(self.rules(step))
        if facets:
            parts.append(facets.margins(step))
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
