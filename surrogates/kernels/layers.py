"""A neural network of a few dense layers, which can take any shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.random import Generator

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels.network import Linearised, Network

GAIN = 3.7
"""Of each layer after the first. Above 1, a standard normal prior on the weights allows for steep steps."""
FIRST_WEIGHTS = 0.33
"""Their deviation. Training from a smoother function than the prior's leaves fewer wiggles where no run is."""


@dataclass(frozen=True)
class Layers(Network):
    """A third of each layer's units are tanh, for cliffs. The rest are rounded rectifiers, for kinks.

    Each matrix of weights ends with a row of biases.
    """

    relevance: Array
    """A factor on each input."""
    rounding: float
    """The width over which a rectifier bends."""

    @classmethod
    def random(cls, dimension: int, widths: Sequence[int], rounding: float, random: Generator) -> Self:
        sizes = pairwise((dimension, *widths, 1))
        weights = [FIRST_WEIGHTS * random.standard_normal((fed + 1, out)) for fed, out in sizes]
        return cls(weights, np.ones(dimension), rounding)

    def at(self, inputs: Array) -> Linearised:
        signal, fed, slopes = inputs * self.relevance / GAIN, [], []
        for layer in self.weights:
            fed.append(np.ones((len(inputs), len(layer))))
            fed[-1][:, :-1] = signal * (GAIN / (len(layer) - 1) ** 0.5)
            sums = fed[-1] @ layer
            signal, slope = self._activate(sums)
            slopes.append(slope)
        pulls = [np.ones((len(inputs), 1))]
        for layer, slope in zip(self.weights[:0:-1], slopes[-2::-1], strict=True):
            pulls.insert(0, pulls[0] @ layer[:-1].T * (GAIN / (len(layer) - 1) ** 0.5 * slope))
        return Linearised(self, sums[:, 0], fed, pulls)

    def rescaled(self, at: Linearised, inverse: Array) -> Self:
        first, *rest = self.weights
        fed, relevance = at.fed[0][:, :-1], self.relevance
        determined = np.einsum("ij,ij->j", fed, (inverse * (at.pulls[0] @ at.pulls[0].T)) @ fed)
        # One imagined weight of the prior's size keeps an input from being switched off for good.
        change = np.sqrt((np.square(first[:-1]).sum(axis=1) + relevance**-2) / (np.maximum(determined, 0) + 1))
        return replace(self, weights=[first / np.append(change, 1)[:, None], *rest], relevance=relevance * change)

    def _activate(self, sums: Array) -> tuple[Array, Array]:
        """What a layer's units give, and the slopes of that."""
        root, steps = np.sqrt(sums * sums + self.rounding**2), sums.shape[1] // 3
        signal = 0.5 * (sums + root)
        slope = signal / root
        signal[:, :steps] = np.tanh(sums[:, :steps])
        slope[:, :steps] = 1 - signal[:, :steps] ** 2
        return signal, slope
