"""Active expansion sampling (after Chen and Fuge, 2018), kept within the box."""

import numpy as np
from scipy.special import ndtri

from shoalmap.acquisitions.prospect import Prospect
from shoalmap.study.space.space import Array

MARGIN = 0.3
"""Epsilon, in prior deviations."""
EAGERNESS = 1.3
"""Eta: a point is informative while its margin is within eta * epsilon deviations."""


def aes(prospect: Prospect) -> Array:
    """Of the points that may well be misjudged by a margin, the nearest to the last one, so that the search expands.

    Once the box holds no such point, the one that comes closest is taken.
    """
    deviations = np.abs(ndtri(np.clip(prospect.p_feasible, 1e-15, 1 - 1e-15))) + MARGIN / prospect.spread
    nearness = 1 / (1 + np.linalg.norm(prospect.rows - prospect.taken[-1], axis=1))
    return np.where(deviations <= EAGERNESS * MARGIN, nearness, -deviations)
