"""A small network, and the kernel that it becomes when it is linearised in its weights.

A stationary kernel has one length scale everywhere. This one is short only across the cliffs and kinks that the
network has found, and long along them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import Kernel


@dataclass(frozen=True)
class Network(ABC):
    """A function of standardised inputs, with a standard normal prior on each weight."""

    weights: list[Array]

    @property
    def size(self) -> float:
        """The squared length of the weights."""
        return sum(float(np.vdot(layer, layer)) for layer in self.weights)

    @abstractmethod
    def at(self, inputs: Array) -> Linearised: ...

    @abstractmethod
    def rescaled(self, at: Linearised, inverse: Array) -> Self:
        """The same function, with the weights' scales moved toward the most probable. `inverse` is of K + noise."""


@dataclass(frozen=True)
class Linearised:
    """A network's values at some rows. At each, its gradient in a layer is the outer product of `fed` and `pulls`."""

    network: Network
    values: Array
    fed: list[Array]
    pulls: list[Array]

    @cached_property
    def along_weights(self) -> Array:
        """The gradient times the weights. The values less this are the prior mean of the linearised network."""
        layers = zip(self.fed, self.network.weights, self.pulls, strict=True)
        return np.sum([np.einsum("ij,ij->i", fed @ layer, pull) for fed, layer, pull in layers], axis=0)

    @cached_property
    def covariance(self) -> Array:
        return _tangent([*self.fed, *self.pulls], [*self.fed, *self.pulls])

    def features(self, inputs: Array) -> Array:
        """Rows as `NetworkKernel` takes them: the prior mean, the inputs, then the gradient's factors."""
        return np.column_stack([self.values - self.along_weights, inputs, *self.fed, *self.pulls])


@dataclass(frozen=True)
class NetworkKernel(Kernel):
    """The inner product of the network's gradients, plus a stationary part for what the network cannot fit."""

    rotation: Array
    """The length scales apply to `rows @ rotation`."""
    network: Network
    weight_variance: float

    def __call__(self, left: Array, right: Array) -> Array:
        covariance = _tangent(self._factors(left), self._factors(right))
        covariance *= self.weight_variance
        covariance += self._stationary(left, right)[0]
        return covariance

    def diagonal(self, features: Array) -> Array:
        squares = np.array([np.einsum("ij,ij->i", factor, factor) for factor in self._factors(features)])
        return self.variance + self.weight_variance * np.multiply(*np.split(squares, 2)).sum(axis=0)

    def residual(self, features: Array) -> Array:
        """The stationary part alone. Rows as `expand` gives them will do."""
        return self._stationary(features, features)[0]

    @cached_property
    def axes(self) -> Array:
        return self.rotation / self.length_scales

    def _factors(self, features: Array) -> list[Array]:
        fed, pulls = zip(*(layer.shape for layer in self.network.weights), strict=True)
        return np.split(features, np.cumsum([1 + len(self.length_scales), *fed, *pulls[:-1]]), axis=1)[1:]


def _tangent(left: list[Array], right: list[Array]) -> Array:
    """The inner products of gradients, from their factors: first what each layer is fed, then each one's pull."""
    layers = len(left) // 2
    # The last layer's pull is 1.
    total = left[layers - 1] @ right[layers - 1].T
    for at in range(layers - 1):
        product = left[at] @ right[at].T
        product *= left[layers + at] @ right[layers + at].T
        total += product
    return total
