"""A kernel for outputs that are a short formula: a few polynomial terms, and ripples along single inputs.

Every term has a variance of its own, so the search switches most of them off. Where the output is such a formula, or
nearly, it is known everywhere after little more than one run for each term.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.kernels import DEGREE, Kernel, Parts
from shoalmap.surrogates.search import Prior

HARMONICS = np.pi * np.arange(1, 17)
"""Their period is twice the cube's side, so that a ripple need not end as it began."""


@dataclass(frozen=True)
class SparseKernel(Kernel):
    """Its trend goes on with products of two inputs' polynomials, then with a Fourier series of each input.

    Each series has the spectrum of a squared exponential, given by a variance and a length scale.
    """

    by_ripple_scale: Array
    """The derivative of each harmonic's log variance in its input's log length scale."""

    @classmethod
    def from_logs(cls, family: str, dimension: int, logs: Array) -> Self:
        values = np.exp(logs)
        scales, variances = values[-2 * dimension :].reshape(2, -1, 1)
        decay = np.minimum(np.square(scales * HARMONICS), 120.0)
        spectra = np.repeat(np.sqrt(2 * np.pi) * variances * scales * np.exp(-decay / 2), 2)
        trend = np.concatenate([values[dimension + 1 : -2 * dimension], spectra])
        return cls(family, values[:dimension], values[dimension], trend, np.repeat(1 - decay, 2, axis=1))

    def terms(self, features: Array) -> Array:
        lowest = np.exp(1j * HARMONICS[0] * self._centred(features))
        waves = np.repeat(lowest[:, :, None], len(HARMONICS), axis=2).cumprod(axis=2).view(float)
        return np.hstack([self._with_products(features), waves.reshape(len(features), self.by_ripple_scale.size)])

    def gradient(self, parts: Parts, weights: Array) -> Array:
        by_rest, by_waves = np.split(super().gradient(parts, weights), [-self.by_ripple_scale.size])
        by_waves = by_waves.reshape(self.by_ripple_scale.shape)
        return np.concatenate([by_rest, (by_waves * self.by_ripple_scale).sum(axis=1), by_waves.sum(axis=1)])

    def _with_products(self, features: Array) -> Array:
        first, second, _ = _pairs(len(self.length_scales))
        products = features[:, first] * features[:, second]
        return np.hstack([features, products])


def sparse_prior(dimension: int, variance: float, level: float, fine: bool = False) -> Prior:
    """For a function of about this variance, whose mean has the variance `level`. If `fine`, it has short ripples."""
    ripple_scale, ripple_share = (0.04, 0.3) if fine else (0.15, 1e-4)
    together_and_apart = np.column_stack([np.full(dimension, 3.0), 4 * np.eye(dimension)])
    return Prior.join(
        Prior.length_scales(dimension, 0.5, 0.7, 1.1),
        Prior.log_normal((1e-3 * variance, 5.0), (level, 0.0)),
        _term_prior(np.repeat(np.arange(1, DEGREE + 1), dimension), dimension / 2 / variance),
        _term_prior(_pairs(dimension)[2], dimension * (dimension - 1) / 2 / variance),
        Prior.log_normal(*[(ripple_scale, 0.6)] * dimension),
        Prior(np.full(dimension, np.log(ripple_share * variance)), together_and_apart),
    )


def _term_prior(degrees: Indices, sharers: float) -> Prior:
    """Variances fall with the degree. They vary a little with the others of their degree, and much on their own."""
    together = 2.0 * (degrees[:, None] == np.unique(degrees))
    return Prior(np.log(0.3 * 0.1**degrees / sharers), np.hstack([together, 4 * np.eye(len(degrees))]))


@cache
def _pairs(dimension: int) -> Indices:
    """Three rows: the two columns of `expand` that each product multiplies, and its degree."""
    highest = DEGREE if dimension <= 6 else 3 if dimension <= 10 else 2
    products = [
        (1 + (one - 1) * dimension + first, 1 + (other - 1) * dimension + second, one + other)
        for first, second in combinations(range(dimension), 2)
        for one in range(1, highest)
        for other in range(1, highest + 1 - one)
    ]
    return np.array(products, np.intp).reshape(-1, 3).T
