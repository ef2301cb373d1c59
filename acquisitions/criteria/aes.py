"""Active expansion sampling (after Chen and Fuge, 2018), kept within the box."""

import numpy as np
from scipy.special import ndtri

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array

MARGIN = 0.3
"""Epsilon, in prior deviations."""
EAGERNESS = 1.3
"""Eta: a point is informative while its margin is within eta * epsilon deviations."""


def aes(context: CriterionContext) -> Array:
    """Of the points that may well be misjudged by a margin, the nearest to the last one, so that the search expands.

    Once the box holds no such point, the one that comes closest is taken.
    """
    deviations = np.abs(ndtri(np.clip(context.p_feasible, 1e-15, 1 - 1e-15))) + MARGIN / context.spread
    nearness = 1 / (1 + np.linalg.norm(context.rows - context.taken[-1], axis=1))
    return np.where(deviations <= EAGERNESS * MARGIN, nearness, -deviations)
