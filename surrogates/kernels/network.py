"""A small neural network, and the kernel that it becomes when it is linearised in its weights.

A stationary kernel has one length scale everywhere. This one is short only across the cliffs and kinks that the
network has found, and long along them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.random import Generator

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import Kernel

GAIN = 3.7
"""Of each layer after the first. Above 1, a standard normal prior on the weights allows for steep steps."""
FIRST_WEIGHTS = 0.33
"""Their deviation. Training from a smoother function than the prior's leaves fewer wiggles where no run is."""


@dataclass(frozen=True)
class Network:
    """A third of each layer's units are tanh, for cliffs. The rest are rounded rectifiers, for kinks."""

    weights: list[Array]
    """Each matrix ends with a row of biases."""
    relevance: Array
    """A factor on each input."""
    rounding: float
    """The width over which a rectifier bends."""

    @classmethod
    def random(cls, dimension: int, widths: Sequence[int], rounding: float, random: Generator) -> Self:
        sizes = pairwise((dimension, *widths, 1))
        weights = [FIRST_WEIGHTS * random.standard_normal((fed + 1, out)) for fed, out in sizes]
        return cls(weights, np.ones(dimension), rounding)

    @property
    def size(self) -> float:
        """The squared length of the weights."""
        return sum(float(np.vdot(layer, layer)) for layer in self.weights)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.shape[1] for layer in self.weights[:-1])

    def at(self, inputs: Array) -> "Linearised":
        signal, fed, slopes = inputs * self.relevance / GAIN, [], []
        for layer in self.weights:
            fed.append(np.ones((len(inputs), len(layer))))
            np.multiply(signal, GAIN / (len(layer) - 1) ** 0.5, out=fed[-1][:, :-1])
            sums = fed[-1] @ layer
            signal, slope = self._activate(sums)
            slopes.append(slope)
        pulls = [np.ones((len(inputs), 1))]
        for layer, slope in zip(self.weights[:0:-1], slopes[-2::-1], strict=True):
            pulls.insert(0, pulls[0] @ layer[:-1].T * (GAIN / (len(layer) - 1) ** 0.5 * slope))
        return Linearised(self, sums[:, 0], fed, pulls)

    def _activate(self, sums: Array) -> tuple[Array, Array]:
        """What a layer's units give, and the slopes of that."""
        root, steps = np.sqrt(sums * sums + self.rounding**2), sums.shape[1] // 3
        signal = 0.5 * (sums + root)
        slope = signal / root
        signal[:, :steps] = np.tanh(sums[:, :steps])
        slope[:, :steps] = 1 - signal[:, :steps] ** 2
        return signal, slope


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

    widths: tuple[int, ...]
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

    def _factors(self, features: Array) -> list[Array]:
        dimension = len(self.length_scales)
        widths = [1 + dimension, *(1 + width for width in (dimension, *self.widths)), *self.widths]
        return np.split(features, np.cumsum(widths), axis=1)[1:]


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
