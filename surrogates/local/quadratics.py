"""Local models of the outputs: quadratics through the nearest runs, bent by higher terms where the runs ask for it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from shoalmap.surrogates.arrays import Array

REACHES = np.array([1.0, 4.0, 16.0, 64.0, 256.0])
"""Distances over which a term may grow as large as the one of next lower degree, in units of the nearest runs'."""
CUBIC, QUARTIC, BEYOND = 0.3, 0.1, 0.03
JITTER = 1e-13


def points_wanted(dimension: int) -> int:
    """Half as many again as a quadratic has coefficients."""
    return min(3 * (dimension + 1) * (dimension + 2) // 4 + 2, max(80, 3 * dimension))


@dataclass(frozen=True)
class Interpolant:
    """Several outputs as functions of the step d from the centre.

    Each is value + g.d + d.H.d + sum over the runs x of (a (x.d)^3 + b (x.d)^4).
    """

    value: Array
    gradient: Array
    curvature: Array
    steps: Array
    cubic: Array
    quartic: Array

    def __call__(self, step: Array) -> Array:
        overlap = self.steps @ step
        higher = (self.cubic + self.quartic * overlap) @ overlap**3
        return np.asarray(self.value + (self.gradient + self.curvature @ step) @ step + higher)

    def slopes(self, step: Array) -> Array:
        overlap = self.steps @ step
        higher = ((3 * self.cubic + 4 * self.quartic * overlap) * overlap**2) @ self.steps
        return np.asarray(self.gradient + 2 * self.curvature @ step + higher)


def interpolate(value: Array, steps: Array, values: Array) -> Interpolant:
    """The polynomial of least weighted norm through `value` at the centre and `values` at `steps`, nearest first.

    With t = x.y / reach^2 its kernel is t + t^2 + 0.3 t^3 + 0.1 t^4. What lies beyond counts as noise that grows as
    t^5, so a far, huge value cannot spoil the model near the centre. Each output takes its most probable reach.
    """
    count, dimension = steps.shape
    changes = values - value
    sizes = np.abs(changes).max(axis=0, initial=0) + 1e-300
    changes = changes / sizes
    lengths = (steps**2).sum(axis=1)
    weights, reach = np.zeros_like(changes), np.ones(len(value))
    least = np.full(len(value), np.inf)
    overlaps = steps @ steps.T
    for squared in REACHES**2 * lengths[min(dimension, count - 1)] if count else ():
        t = overlaps / squared
        kernel = t * (1 + t * (1 + t * (CUBIC + QUARTIC * t)))
        kernel.flat[:: count + 1] = kernel.diagonal() * (1 + JITTER) + BEYOND * t.diagonal() ** 5
        factor, failed = dpotrf(kernel, lower=True)
        if failed:
            continue
        solved = dpotrs(factor, changes, lower=True)[0]
        variance = np.abs((changes * solved).sum(axis=0)) / count + 1e-300
        surprise = count * np.log(variance) / 2 + np.log(factor.diagonal()).sum()
        # Few runs say nothing about the reach, so a weak prior puts it near half the cube.
        surprise = surprise + np.log(squared / 0.25) ** 2 / 8
        better = surprise < least
        least[better], weights[:, better], reach[better] = surprise[better], solved[:, better], squared
    weights = (weights * sizes).T
    reaches = reach[:, None]
    curvature = (steps.T * (weights / reaches**2)[:, None, :]) @ steps
    return Interpolant(
        value,
        (weights / reaches) @ steps,
        curvature,
        steps,
        CUBIC * weights / reaches**3,
        QUARTIC * weights / reaches**4,
    )
