"""Importance sampling of scenarios, from a mixture of normals that has been moved to where runs fail."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, ndtri, softmax
from scipy.stats import qmc

from shoalmap.acquisitions.design import farthest
from shoalmap.study.space.distributions import FARTHEST
from shoalmap.surrogates.arrays import Array, Indices

_MOST_CENTRES = 16


@dataclass(frozen=True)
class Sample:
    """A weighted sum over it estimates a mean over the distributions. Each block of 2^k rows is a sample too."""

    scores: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Mixture:
    """Unit normals about `centres`. The distributions themselves, and a wide normal, keep any weight from exploding."""

    centres: Array
    shares: Array
    plain: float = 0.1
    """The share drawn from the distributions themselves."""

    def sample(self, count: int, random: Generator) -> Sample:
        """By a scrambled Sobol sequence, so `count` is a power of two."""
        dimension, aimed = self.centres.shape[1], 0.85 - self.plain if len(self.centres) else 0.0
        centres = np.vstack([np.zeros((2, dimension)), self.centres])
        shares = np.append([self.plain, 1 - self.plain - aimed], aimed * self.shares)
        widths = np.append([1.0, np.sqrt(1 + 20 / dimension)], np.ones(len(self.centres)))
        uniform = qmc.Sobol(dimension + 1, rng=random).random(count).clip(1e-12, 1 - 1e-12)
        which = np.minimum(np.searchsorted(shares.cumsum(), uniform[:, 0]), len(shares) - 1)
        scores = centres[which] + widths[which, None] * ndtri(uniform[:, 1:])
        logs = np.log(shares) - dimension * np.log(widths) - _squares(scores, centres) / (2 * widths**2)
        return Sample(scores, np.exp(-np.square(scores).sum(axis=1) / 2 - logsumexp(logs, axis=1)) / count)

    def moved(self, scores: Array, mass: Array, random: Generator) -> Self:
        """Fitted to weighted scores by expectation maximisation, with more centres for a larger sample."""
        if not mass.sum() > 0:
            return self
        scores, mass = scores[mass > 0], mass[mass > 0] / mass.sum()
        count = int(np.clip(effective_size(mass) / (2 * scores.shape[1] + 4), 1, _MOST_CENTRES))
        centres = farthest(scores[resample(mass, 256, random)], scores[:0], count)
        shares = np.full(len(centres), 1 / len(centres))
        for _ in range(8):
            belongs = mass[:, None] * softmax(np.log(shares) - _squares(scores, centres) / 2, axis=1)
            shares = belongs.sum(axis=0) + 1e-300
            centres = belongs.T @ scores / shares[:, None]
        # The power favours small regions, whose shares are the least sure.
        return type(self)(centres, shares**0.7 / (shares**0.7).sum(), self.plain)

    def with_centres(self, centres: Array) -> Self:
        """Add centres, which together get a third of the shares. Those nearer the origin get more."""
        if not len(centres):
            return self
        shares = np.append(2 * self.shares, softmax(-0.35 * np.square(centres).sum(axis=1)))
        return type(self)(np.vstack([self.centres, centres]), shares / shares.sum(), self.plain)


def design_points(excess: Callable[[Array], Array], starts: Array) -> Array:
    """Points of each mode's border that are locally nearest the origin, by Rackwitz and Fiessler's iteration.

    With many inputs, no sample finds a rare failure unaided. `excess` gives (modes, ...) for scores (..., inputs).
    """
    modes, dimension, step = len(excess(starts[:1])), starts.shape[1], 0.05
    points, own = np.tile(starts, (modes, 1, 1)), np.arange(modes)
    for _ in range(7):
        values = excess(points[:, :, None] + step * np.vstack([np.zeros(dimension), np.eye(dimension)]))[own, own]
        slope = (values[..., 1:] - values[..., :1]) / step
        size = np.linalg.norm(slope, axis=-1, keepdims=True) + 1e-100
        distance = values[..., :1] / size
        move = ((slope / size * points).sum(axis=-1, keepdims=True) - distance) * slope / size - points
        points += move * 3 / np.maximum(np.linalg.norm(move, axis=-1, keepdims=True), 3)
    return points[(np.abs(distance[..., 0]) < 0.3) & (np.linalg.norm(points, axis=-1) < FARTHEST)]


def resample(mass: Array, count: int, random: Generator) -> Indices:
    """Indices in proportion to `mass`, by systematic resampling."""
    marks = (np.arange(count) + random.random()) / count * mass.sum()
    return np.minimum(np.searchsorted(mass.cumsum(), marks), len(mass) - 1)


def effective_size(mass: Array) -> float:
    return float(1 / np.square(mass / mass.sum()).sum()) if mass.sum() > 0 else 0.0


def sampling_sd(terms: Array) -> Array:
    """Of a sum over a Sobol sample, from the scatter of its blocks. That errs high, as they complement each other.

    The sample is the last axis. If it has one scenario, nothing is left to chance.
    """
    if terms.shape[-1] == 1:
        return np.zeros(terms.shape[:-1])
    blocks = terms.reshape(*terms.shape[:-1], 16, terms.shape[-1] // 16).sum(axis=-1)
    return blocks.std(axis=-1, ddof=1) * np.sqrt(16)


def _squares(scores: Array, centres: Array) -> Array:
    return np.square(scores).sum(axis=1)[:, None] + np.square(centres).sum(axis=1) - 2 * scores @ centres.T
