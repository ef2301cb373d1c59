"""Covariance functions: a stationary part with one length scale per input, plus a polynomial trend."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shoalmap.surrogates.arrays import Array

SQUARED_EXPONENTIAL = "squared_exponential"
MATERN = "matern52"
ROUGH_MATERN = "matern32"
RATIONAL = "rational_quadratic"
SHAPES = (SQUARED_EXPONENTIAL, MATERN, ROUGH_MATERN, RATIONAL)
DEGREE = 4


def parameter_count(dimension: int) -> int:
    return 2 + (1 + DEGREE) * dimension


def expand(rows: Array) -> Array:
    """Rows as kernels take them: 1, then the Legendre polynomials of each input, with unit variance over the cube."""
    x = 2 * rows - 1
    square = x * x
    terms = [3**0.5 * x, 5**0.5 * (1.5 * square - 0.5), 7**0.5 * x * (2.5 * square - 1.5)]
    return np.concatenate([np.ones((len(rows), 1)), *terms, (13.125 * square - 11.25) * square + 1.125], axis=1)


class Parts(NamedTuple):
    """What a kernel's gradient needs of some rows, whatever the weights."""

    terms: Array
    centred: Array
    stationary: Array
    slope: Array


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
    def from_logs(cls, family: str, dimension: int, logs: Array) -> Self:
        """The kernel whose parameters, in the order of the fields, have these logarithms."""
        values = np.exp(logs)
        return cls(family, values[:dimension], values[dimension], values[dimension + 1 :])

    def __call__(self, left: Array, right: Array) -> Array:
        terms = self.terms(left)
        covariance = (terms * self.trend) @ (terms if right is left else self.terms(right)).T
        if self.variance:
            covariance += self._stationary(left, right)[0]
        return covariance

    def diagonal(self, features: Array) -> Array:
        return self.variance + np.square(self.terms(features)) @ self.trend

    def terms(self, features: Array) -> Array:
        """The functions whose variances `trend` holds."""
        return features

    def parts(self, features: Array) -> Parts:
        stationary = self._stationary(features, features, with_slope=True) if self.variance else (np.empty(0),) * 2
        return Parts(self.terms(features), self._centred(features), *stationary)

    def gradient(self, parts: Parts, weights: Array) -> Array:
        """The gradient of sum(weights * k(rows, rows)) in the log parameters, for symmetric weights."""
        terms, centred, stationary, slope = parts
        by_trend = self.trend * np.einsum("ij,ij->j", terms, weights @ terms)
        if not self.variance:
            return np.append(np.zeros(len(self.length_scales) + 1), by_trend)
        pull, scaled = weights * slope, centred @ self.axes
        by_axes = 2 * centred.T @ (pull @ scaled - pull.sum(axis=1)[:, None] * scaled)
        return np.concatenate([self._by_axes(by_axes), [np.vdot(weights, stationary)], by_trend])

    def _centred(self, features: Array) -> Array:
        """Rows about the middle of the cube, recovered from the polynomials of degree 1."""
        return features[:, 1 : 1 + len(self.length_scales)] / 12**0.5

    def _scaled(self, features: Array) -> tuple[Array, Array]:
        """Rows in length scales, and half their squared lengths."""
        scaled = self._centred(features) @ self.axes
        return scaled, 0.5 * np.einsum("ij,ij->i", scaled, scaled)

    @cached_property
    def axes(self) -> Array:
        """The matrix that puts rows in length scales."""
        return np.diag(1 / self.length_scales)

    def _by_axes(self, by_axes: Array) -> Array:
        """A gradient in the entries of that matrix, as a gradient in its parameters."""
        return -by_axes.diagonal() / self.length_scales

    def _stationary(self, left: Array, right: Array, with_slope: bool = False) -> tuple[Array, Array]:
        """The stationary part and, if asked, its derivative in -r^2 / 2. Worked in place: this is the hot loop."""
        these, own = self._scaled(left)
        those, other = (these, own) if right is left else self._scaled(right)
        exponent = these @ those.T
        exponent -= own[:, None]
        exponent -= other
        if self.family == SQUARED_EXPONENTIAL:
            # Beyond this, products of covariances are denormal numbers, which are very slow.
            value = np.exp(np.maximum(exponent, -100.0, out=exponent), out=exponent)
            value *= self.variance
            return value, value
        if self.family == RATIONAL:
            exponent *= -2
            exponent += 1
            value = self.variance / np.sqrt(exponent)
            return value, value / exponent if with_slope else value
        exponent *= -10 if self.family == MATERN else -6
        distance = np.sqrt(np.clip(exponent, 0.0, 1e4, out=exponent))
        decay = np.exp(-distance)
        decay *= self.variance
        distance += 1
        if self.family == ROUGH_MATERN:
            distance *= decay
            return distance, 3 * decay if with_slope else decay
        exponent /= 3
        exponent += distance
        exponent *= decay
        return exponent, 5 / 3 * distance * decay if with_slope else decay
