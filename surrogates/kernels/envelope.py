"""A network for outputs that are the worst of many simple quantities, such as the greatest stress in a structure.

It is a shared trend plus smooth maxima, or minima, of nearly linear pieces. Each piece is drawn toward using few
inputs. The log of a sum of power laws has this form too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels.network import Linearised, Network

PIECES = 12
"""Shared equally among the maxima and minima."""
ROUNDING = 0.3
"""The prior's median for the width over which one piece gives way to another."""
BEND = 0.25
"""The prior deviation of b, where all pieces see an input z as (exp(b z) - 1) / b."""
CURVATURE = 0.06
"""Of a piece's own squares, over that of its slopes."""
FIRST_WEIGHTS = 0.3
FREEDOM, UNUSED = 0.15, 0.1
"""A coefficient follows Student's t with these degrees of freedom, and this share of its first deviation as scale."""


@dataclass(frozen=True)
class Envelope(Network):
    """Its one column of weights holds the pieces, the trend, each input's bend, and the log of the rounding."""

    signs: Array
    """1 for each maximum, and -1 for each minimum."""
    deviations: Array
    """The prior deviation that each weight stands for."""

    @classmethod
    def random(cls, dimension: int, signs: Sequence[int], random: Generator) -> Self:
        deviations = _first_deviations(dimension)
        weights = FIRST_WEIGHTS * random.standard_normal((len(deviations), 1))
        weights[-dimension - 1 :] = 0.0
        return cls([weights], np.array(signs, float), deviations)

    def at(self, inputs: Array) -> Linearised:
        count, dimension = inputs.shape
        coefficients, bends, log_rounding = np.split(self.weights[0][:, 0] * self.deviations, [-dimension - 1, -1])
        coefficients, rounding = coefficients.reshape(PIECES + 1, -1), ROUNDING * np.exp(np.clip(log_rounding, -4, 4))
        bent, by_bends = _bent(inputs, bends)
        terms = np.column_stack([np.ones(count), bent, inputs**2 - 1])
        pieces = (terms @ coefficients[:-1].T).reshape(count, len(self.signs), PIECES // len(self.signs))
        top = pieces.max(axis=2, keepdims=True)
        odds = np.exp(np.maximum((pieces - top) / rounding, -30.0))
        shares = odds / odds.sum(axis=2, keepdims=True)
        maxima = top[:, :, 0] + rounding * np.log(odds.mean(axis=2))
        by_pieces = np.column_stack([(shares * self.signs[:, None]).reshape(count, PIECES), np.ones(count)])
        gradient = np.column_stack(
            [
                np.einsum("ip,it->ipt", by_pieces, terms).reshape(count, coefficients.size),
                by_pieces @ coefficients[:, 1 : dimension + 1] * by_bends,
                (maxima - (shares * pieces).sum(axis=2)) @ self.signs,
            ]
        )
        gradient *= self.deviations
        return Linearised(self, maxima @ self.signs + terms @ coefficients[-1], [gradient], [np.ones((count, 1))])

    def rescaled(self, at: Linearised, inverse: Array) -> Self:
        gradient, weights = at.fed[0], self.weights[0][:, 0] * self.deviations
        dimension = (len(weights) - PIECES - 2) // (2 * PIECES + 3)
        determined = np.clip(np.einsum("ij,ij->j", gradient, inverse @ gradient), 0, 1)
        fitted = np.sqrt((weights**2 + FREEDOM * (UNUSED * _first_deviations(dimension)) ** 2) / (determined + FREEDOM))
        deviations = np.where(_layout(dimension, 0, 1, 1, 0, 0), fitted, self.deviations)
        return replace(self, weights=[(weights / deviations)[:, None]], deviations=deviations)


def _layout(dimension: int, offset: float, slope: float, square: float, bend: float, rounding: float) -> Array:
    """One value for each weight, by its kind."""
    piece = np.repeat([offset, slope, square], [1, dimension, dimension])
    return np.concatenate([np.tile(piece, PIECES + 1), np.repeat([bend, rounding], [dimension, 1])])


def _first_deviations(dimension: int) -> Array:
    return _layout(dimension, 1.0, dimension**-0.5, CURVATURE * dimension**-0.5, BEND, 1.0)


def _bent(inputs: Array, bends: Array) -> tuple[Array, Array]:
    """(exp(b z) - 1) / b, and its derivative in b."""
    power = np.clip(bends * inputs, -9, 9)
    power[np.abs(power) < 1e-6] = 1e-6
    ratio = np.expm1(power) / power
    return inputs * ratio, inputs**2 * (np.exp(power) - ratio) / power
