"""Covariance functions: a stationary part with one length scale per input, plus a polynomial trend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array

SQUARED_EXPONENTIAL = "squared_exponential"
MATERN = "matern52"
FAMILIES = (SQUARED_EXPONENTIAL, MATERN)
DEGREE = 4


def parameter_count(dimension: int) -> int:
    return 2 + (1 + DEGREE) * dimension


def expand(rows: Array) -> Array:
    """Rows as kernels take them: 1, then the Legendre polynomials of each input, with unit variance over the cube."""
    x = 2 * rows - 1
    square = x * x
    terms = [3**0.5 * x, 5**0.5 * (1.5 * square - 0.5), 7**0.5 * x * (2.5 * square - 1.5)]
    return np.concatenate([np.ones((len(rows), 1)), *terms, (13.125 * square - 11.25) * square + 1.125], axis=1)


@dataclass(frozen=True)
class Kernel:
    """k(a, b) = variance * shape(|a - b| / length_scales) + the sum of trend * P(a) * P(b).

    Each P is a Legendre polynomial of one input. Effects that simply add up are thus learned from few runs.
    The methods take rows as `expand` gives them.
    """

    family: str
    length_scales: Array
    variance: float
    trend: Array
    """The variance of each polynomial: the constant, degree 1 of every input, then degree 2, and so on."""

    @classmethod
    def from_logs(cls, family: str, logs: Array) -> Self:
        """The kernel whose parameters, in the order of the fields, have these logarithms."""
        values = np.exp(logs)
        dimension = (len(logs) - 2) // (1 + DEGREE)
        return cls(family, values[:dimension], values[dimension], values[dimension + 1 :])

    def __call__(self, left: Array, right: Array) -> Array:
        covariance = (left * self.trend) @ right.T
        if self.variance:
            covariance += self._stationary(left, right)[0]
        return covariance

    def diagonal(self, features: Array) -> Array:
        return self.variance + np.square(features) @ self.trend

    def gradient(self, features: Array, weights: Array) -> Array:
        """The gradient of sum(weights * k(features, features)) in the log parameters, for symmetric weights."""
        dimension = len(self.length_scales)
        gradient = np.zeros(parameter_count(dimension))
        if self.variance:
            stationary, slope = self._stationary(features, features, with_slope=True)
            pull, scaled = weights * slope, self._scaled(features)
            gradient[:dimension] = 2 * (pull.sum(axis=1) @ scaled**2 - np.einsum("ij,ij->j", scaled, pull @ scaled))
            gradient[dimension] = np.vdot(weights, stationary)
        gradient[dimension + 1 :] = self.trend * np.einsum("ij,ij->j", features, weights @ features)
        return gradient

    def _scaled(self, features: Array) -> Array:
        """Centred rows in length scales, recovered from the polynomials of degree 1."""
        return features[:, 1 : 1 + len(self.length_scales)] / (12**0.5 * self.length_scales)

    def _stationary(self, left: Array, right: Array, with_slope: bool = False) -> tuple[Array, Array]:
        """The stationary part and, if asked, its derivative in -r^2 / 2. Worked in place: this is the hot loop."""
        left, right = self._scaled(left), self._scaled(right)
        exponent = left @ right.T
        exponent -= 0.5 * np.einsum("ij,ij->i", left, left)[:, None]
        exponent -= 0.5 * np.einsum("ij,ij->i", right, right)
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
