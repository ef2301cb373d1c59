"""ARCHISSUR (Menz, Munoz Zuniga and Sinoquet): stepwise uncertainty reduction on the Vorob'ev deviation."""

import numpy as np

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array


def archissur(context: CriterionContext) -> Array:
    """Minus the Vorob'ev deviation to be expected once the candidate's label is seen."""
    return -np.sum([chance * vorobev_deviation(p, context.weights) for chance, p in context.after_label()], axis=0)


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
