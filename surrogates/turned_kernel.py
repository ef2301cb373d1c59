"""A kernel whose axes need not be the inputs' own, for ridges and islands that lie aslant."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import Kernel
from shoalmap.surrogates.search import Prior

SLANT = 0.5
"""The prior deviation of how much of one input is mixed into another's axis."""


@dataclass(frozen=True)
class TurnedKernel(Kernel):
    """Its length scales apply to `rows @ turn`. Its parameters are the entries of `turn`, then the plain kernel's."""

    turn: Array

    @classmethod
    def from_logs(cls, family: str, dimension: int, logs: Array) -> Self:
        turn, rest = np.split(logs, [dimension**2])
        plain = Kernel.from_logs(family, dimension, rest)
        return cls(family, plain.length_scales, plain.variance, plain.trend, turn.reshape(dimension, dimension))

    @cached_property
    def _axes(self) -> Array:
        return self.turn / self.length_scales

    def _by_axes(self, by_axes: Array) -> Array:
        by_turn = by_axes / self.length_scales
        return np.append(by_turn, -(by_turn * self.turn).sum(axis=0))


def turn_prior(dimension: int) -> Prior:
    """About no turn at all. The diagonal stays at 1, since the length scales already do its work."""
    unturned = np.eye(dimension).ravel()
    return Prior(unturned, SLANT * np.eye(dimension**2)[:, unturned == 0])
