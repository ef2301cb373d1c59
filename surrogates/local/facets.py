"""The crash border near the best design, as a few smooth facets. A run survives only inside all of them.

An optimum often sits in a corner where several causes of crashes meet, and one smooth classifier rounds that corner
off. Here each facet is a quadratic in the step from the centre, positive inside, with Gaussian weights.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from shoalmap.surrogates.arrays import Array, Indices

PRODUCTS_UP_TO = 10
"""With more inputs than this, a facet has no products of two of them."""
SHARPEST = 1e-7
LEAST_RELEVANCE = 1e-3
ROUGHNESS = 0.3
"""What a quadratic leaves out at a step d is about this times |d|^3, for a facet of unit slope."""


@cache
def pairs(dimension: int) -> tuple[Indices, Indices]:
    """The two inputs of each second-order term: the squares, then the products."""
    first, second = np.triu_indices(dimension if dimension <= PRODUCTS_UP_TO else 0, 1)
    return np.r_[np.arange(dimension), first], np.r_[np.arange(dimension), second]


def features(steps: Array) -> Array:
    """One, the step, and its second-order terms."""
    first, second = pairs(steps.shape[1])
    return np.column_stack([np.ones(len(steps)), steps, steps[:, first] * steps[:, second]])


def relevance_of(slope_variances: Array) -> Array:
    """How much each facet depends on each input, up to 1. It is also expected to bend less along a minor one."""
    return np.clip(slope_variances * slope_variances.shape[1], LEAST_RELEVANCE, 1)


def remainder(steps: Array, relevance: Array) -> Array:
    """The variance of what a quadratic leaves out, for each facet (rows) at each step (columns)."""
    return np.asarray(SHARPEST**2 + ROUGHNESS**2 * (relevance @ steps.T**2) ** 3)


@dataclass(frozen=True)
class Facets:
    dimension: int
    mean: Array
    """One row of weights for each facet."""
    covariance: Array
    relevance: Array

    @classmethod
    def none(cls, dimension: int) -> Self:
        size = 1 + dimension + len(pairs(dimension)[0])
        return cls(dimension, np.empty((0, size)), np.empty((0, size, size)), np.empty((0, dimension)))

    def __len__(self) -> int:
        return len(self.mean)

    def moments(self, steps: Array) -> tuple[Array, Array]:
        """The mean and deviation of each facet (rows) at each step (columns)."""
        basis = features(steps)
        variance = np.abs(((basis @ self.covariance) * basis).sum(axis=-1))
        return self.mean @ basis.T, np.sqrt(variance + remainder(steps, self.relevance))

    def p_runs(self, steps: Array) -> Array:
        mean, deviation = self.moments(steps)
        return np.asarray(ndtr(mean / deviation).prod(axis=0))

    def margins(self, step: Array) -> tuple[Array, Array]:
        """The mean of each facet at one step, and its gradient."""
        slope, bend = self.mean[:, 1 : 1 + self.dimension], self._curvature @ step
        return self.mean[:, 0] + (slope + bend) @ step, slope + 2 * bend

    def sole_causes(self, crashes: Array) -> Indices:
        """For each facet, how many of these steps lie outside it and no other."""
        outside = self.mean @ features(crashes).T < 0
        return np.asarray(outside[:, outside.sum(axis=0) == 1].sum(axis=1))

    def without(self, facet: int) -> Self:
        kept = np.arange(len(self)) != facet
        return type(self)(self.dimension, self.mean[kept], self.covariance[kept], self.relevance[kept])

    def narrowed(self, amounts: Array) -> Self:
        return replace(self, mean=np.column_stack([self.mean[:, 0] - amounts, self.mean[:, 1:]]))

    def drawn(self, random: Generator) -> Self:
        """Facets that may be the true ones: a draw from the posterior."""
        deviations = np.sqrt(np.abs(np.diagonal(self.covariance, axis1=1, axis2=2)))
        amounts, axes = np.linalg.eigh(self.covariance / deviations[:, None, :] / deviations[:, :, None])
        draw = axes @ (np.sqrt(np.abs(amounts)) * random.normal(size=amounts.shape))[:, :, None]
        return replace(self, mean=self.mean + deviations * draw[:, :, 0])

    @cached_property
    def _curvature(self) -> Array:
        upper = np.zeros((len(self), self.dimension, self.dimension))
        upper[:, *pairs(self.dimension)] = self.mean[:, 1 + self.dimension :]
        return (upper + upper.transpose(0, 2, 1)) / 2
