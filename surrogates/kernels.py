"""Covariance functions: a stationary part with one length scale per input, plus a polynomial trend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array

SQUARED_EXPONENTIAL = "squared_exponential"
MATERN = "matern52"
FAMILIES = (SQUARED_EXPONENTIAL, MATERN)
VARIANCES = 4
"""How many parameters follow the length scales."""


@dataclass(frozen=True)
class Kernel:
    """k(a, b) = variance * shape(|a - b| / length_scales) + constant + linear * <a, b> + quadratic * <a^2, b^2>.

    The trend's terms are Legendre polynomials of the unit cube, averaged over the inputs.
    """

    family: str
    length_scales: Array
    variance: float
    constant: float
    linear: float
    quadratic: float

    @classmethod
    def from_logs(cls, family: str, logs: Array) -> Self:
        """The kernel whose parameters, in the order of the fields, have these logarithms."""
        values = np.exp(logs)
        return cls(family, values[:-VARIANCES], *values[-VARIANCES:].tolist())

    def __call__(self, left: Array, right: Array) -> Array:
        covariance = self._trend(left) @ self._trend(right).T
        if self.variance:
            covariance += self._stationary(left, right)[0]
        return covariance

    def diagonal(self, rows: Array) -> Array:
        return self.variance + np.square(self._trend(rows)).sum(axis=1)

    def gradient(self, rows: Array, weights: Array) -> Array:
        """The gradient of sum(weights * k(rows, rows)) in the log parameters, for symmetric weights."""
        dimension = rows.shape[1]
        gradient = np.zeros(dimension + VARIANCES)
        if self.variance:
            stationary, slope = self._stationary(rows, rows, with_slope=True)
            pull = weights * slope
            scaled = (rows - 0.5) / self.length_scales
            gradient[:dimension] = 2 * (pull.sum(axis=1) @ scaled**2 - (scaled * (pull @ scaled)).sum(axis=0))
            gradient[dimension] = np.vdot(weights, stationary)
        trend = self._trend(rows)
        by_term = (trend * (weights @ trend)).sum(axis=0)
        gradient[dimension + 1 :] = np.add.reduceat(by_term, [0, 1, 1 + dimension])
        return gradient

    def _trend(self, rows: Array) -> Array:
        count, dimension = rows.shape
        centred = 2 * rows - 1
        terms = np.empty((count, 1 + 2 * dimension))
        terms[:, 0] = self.constant**0.5
        terms[:, 1 : 1 + dimension] = centred * (3 * self.linear / dimension) ** 0.5
        terms[:, 1 + dimension :] = (centred**2 - 1 / 3) * (11.25 * self.quadratic / dimension) ** 0.5
        return terms

    def _stationary(self, left: Array, right: Array, with_slope: bool = False) -> tuple[Array, Array]:
        """The stationary part and, if asked, its derivative in -r^2 / 2. Worked in place: this is the hot loop."""
        left, right = (left - 0.5) / self.length_scales, (right - 0.5) / self.length_scales
        exponent = left @ right.T
        exponent -= 0.5 * (left * left).sum(axis=1)[:, None]
        exponent -= 0.5 * (right * right).sum(axis=1)
        if self.family == SQUARED_EXPONENTIAL:
            # Beyond this, products of covariances are denormal numbers, which are very slow.
            value = np.exp(np.maximum(exponent, -100.0, out=exponent), out=exponent)
            value *= self.variance
            return value, value
        exponent *= -10
        distance = np.sqrt(np.clip(exponent, 0.0, 1e4, out=exponent))
        decay = np.exp(-distance)
        decay *= self.variance
        distance += 1
        exponent /= 3
        exponent += distance
        exponent *= decay
        return exponent, 5 / 3 * distance * decay if with_slope else decay
