"""A line or a plane through the input space, and probabilities along it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import zoom
from scipy.special import ndtr, ndtri

from shoalmap.report.drawing import Scale
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

_STRIDE = 4
_STEEP = 0.3


@dataclass(frozen=True, eq=False)
class Cut:
    """Arrays on a plane have the second input down their rows."""

    scales: tuple[Scale, ...]
    through: Point
    """The values of the other inputs."""
    cells: int
    """Along each side of a plane's coarse grid."""

    @cached_property
    def grids(self) -> tuple[Array, ...]:
        return tuple(scale.grid(self.cells * _STRIDE + 1) for scale in self.scales)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.grids))

    @property
    def coarse(self) -> tuple[slice, ...]:
        return (slice(None, None, _STRIDE),) * len(self.scales)

    def points(self, where: Any = ...) -> pd.DataFrame:
        """The grid's points, or those that the index `where` picks."""
        along = zip(self.scales, np.meshgrid(*self.grids), strict=True)
        return pd.DataFrame(self.through | {scale.name: scale.values(mesh[where].ravel()) for scale, mesh in along})

    def probabilities(self, model: Callable[[pd.DataFrame], Any]) -> Array:
        """A grid for each column of `model`. On a plane it is asked finely only where a coarse grid shows a border."""
        if len(self.scales) == 1:
            return np.asarray(model(self.points()), float).T
        side = self.cells + 1
        rough = np.asarray(model(self.points(self.coarse)), float).T.reshape(-1, side, side)
        fine = np.array([ndtr(zoom(z_score(layer), self.shape[0] / side, order=1, mode="nearest")) for layer in rough])
        steep = (np.ptp(sliding_window_view(rough, (2, 2), (1, 2)), axis=(3, 4)) > _STEEP).any(axis=0)
        where = np.zeros(self.shape, bool)
        for row, column in np.argwhere(steep) * _STRIDE:
            where[row : row + _STRIDE + 1, column : column + _STRIDE + 1] = True
        if where.any():
            fine[:, where] = np.asarray(model(self.points(where)), float).T
        return fine


def z_score(probability: Any) -> Any:
    """Nearly linear across a border, where the probability itself is close to a step."""
    return ndtri(np.clip(probability, 1e-9, 1 - 1e-9))
