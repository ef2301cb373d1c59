"""The joint model: a point is feasible if it runs reliably and every limited output is within its limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.conditions import Condition


@dataclass(frozen=True)
class Feasibility:
    """Independent conditions that must all hold. A crash condition, if there is one, comes first."""

    conditions: Sequence[Condition]

    def probability(self, rows: Array) -> Array:
        probability = np.ones(len(rows))
        for condition in self.conditions:
            # Most points soon fail one condition for certain, and need not be put to the rest.
            open_ = probability > 1e-12
            probability[open_] *= condition.probability(rows[open_])
        return probability


def vorobev_set(probability: Array, weights: Array) -> Array:
    """Each point's membership of the quantile set whose volume is the expected volume, along the last axis.

    The set is {probability >= level}. The one point at that level belongs in part, so that the volumes match.
    """
    order = np.argsort(-probability, axis=-1)
    ordered = weights[order]
    room = (probability @ weights)[..., None] - (ordered.cumsum(axis=-1) - ordered)
    membership = np.empty_like(probability)
    np.put_along_axis(membership, order, np.clip(room / ordered, 0.0, 1.0), axis=-1)
    return membership


def vorobev_deviation(probability: Array, weights: Array) -> Array:
    """The expected volume of the difference between the feasible set and its Vorob'ev set, along the last axis."""
    inside = vorobev_set(probability, weights)
    return (inside * (1 - probability) + (1 - inside) * probability) @ weights
