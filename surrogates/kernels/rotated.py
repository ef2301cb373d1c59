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
class RotatedKernel(Kernel):
    """Its length scales apply to `rows @ rotation`. Its parameters are those entries, then the plain kernel's."""

    rotation: Array

    @classmethod
    def from_logs(cls, family: str, dimension: int, logs: Array) -> Self:
        rotation, rest = np.split(logs, [dimension**2])
        plain = Kernel.from_logs(family, dimension, rest)
        return cls(family, plain.length_scales, plain.variance, plain.trend, rotation.reshape(dimension, dimension))

    @cached_property
    def axes(self) -> Array:
        return self.rotation / self.length_scales

    def _by_axes(self, by_axes: Array) -> Array:
        by_rotation = by_axes / self.length_scales
        return np.append(by_rotation, -(by_rotation * self.rotation).sum(axis=0))


def rotation_prior(dimension: int) -> Prior:
    """About no rotation at all. The diagonal stays at 1, since the length scales already do its work."""
    identity = np.eye(dimension).ravel()
    return Prior(identity, SLANT * np.eye(dimension**2)[:, identity == 0])
