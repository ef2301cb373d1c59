"""The best row under the global models, found by gradients. Random candidates seldom land on a limit or a bound."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from shoalmap.acquisitions.models import Models
from shoalmap.surrogates.arrays import Array

NUDGE = 1e-4
"""The step of the finite differences. Over a shorter one, rounding in the models would swamp the slope."""


def polished(models: Models, start: Array, reach: float, optimism: float, caution: float) -> Array:
    """The row of least modelled cost within `reach` of `start`, with the same integers and choices.

    The cost counts as `optimism` deviations below its mean, and the row stays `caution` deviations inside each limit.
    """
    free, unit = ~models.problem.space.discrete, min(reach, 1.0)
    axes = np.eye(len(start))[free]
    nudges = NUDGE * np.vstack([np.zeros(len(start)), axes, -axes])

    @lru_cache(1)
    def measured(step: bytes) -> tuple[Array, Array]:
        """The cost and then the margins, and their slopes, after a step that is given in `unit`s."""
        rows = start + unit * np.frombuffer(step) @ axes + nudges
        in_reach = 1 - np.square((rows - start) / reach).sum(axis=1)
        found = np.column_stack([_cost(models, rows, optimism), in_reach, *_margins(models, rows, caution)])
        ahead, behind = np.split(found[1:], 2)
        return found[0], (ahead - behind).T * unit / (2 * NUDGE)

    no_step = np.zeros(len(axes))
    steepness = np.linalg.norm(measured(no_step.tobytes())[1], axis=1)
    scales = np.where(steepness > 1e-6, steepness, 1.0)

    def values(step: Array) -> Array:
        return measured(step.tobytes())[0] / scales

    def slopes(step: Array) -> Array:
        # SciPy's SLSQP misreads a gradient that is not contiguous.
        return np.ascontiguousarray(measured(step.tobytes())[1] / scales[:, None])

    best = minimize(
        lambda step: (values(step)[0], slopes(step)[0]),
        no_step,
        jac=True,
        method="SLSQP",
        bounds=np.column_stack([-start[free], 1 - start[free]]) / unit,
        constraints={"type": "ineq", "fun": lambda step: values(step)[1:], "jac": lambda step: slopes(step)[1:]},
        options={"maxiter": 20, "ftol": 1e-6},
    )
    return start + unit * np.nan_to_num(best.x) @ axes


def _cost(models: Models, rows: Array, optimism: float) -> Array:
    ((name, direction),) = models.problem.objectives.items()
    at = models.regressor(name).leading.at(rows)
    return direction * at.mean - optimism * at.sd


def _margins(models: Models, rows: Array, caution: float) -> list[Array]:
    """At least 0 where a row obeys the rules, meets each side of each limit, and is likely to run."""
    margins = list(models.problem.space.rule_margins(rows).T)
    for name, bounds in models.bounds.items():
        model = models.regressor(name).leading
        at, sides = model.at(rows), zip((-1, 1), model.to_latent(np.array(bounds)), strict=True)
        margins += [side * (level - at.mean) - caution * at.sd for side, level in sides if np.isfinite(level)]
    if not models.data.ran.all():
        crashes = models.classifier.leading
        at = crashes.at(rows)
        margins.append(at.mean - crashes.threshold(models.problem.min_success) - caution * at.sd)
    return margins
