"""The entropy criterion of Knudde et al."""

import numpy as np
from scipy.special import entr, ndtr

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array
from shoalmap.surrogates.conditions import Belief


def entropy(context: CriterionContext) -> Array:
    """What the candidate's outputs would tell about its own side of each limit, summed over the conditions."""
    return np.sum([label_entropy(link.candidates) for link in context.links], axis=0)


def label_entropy(belief: Belief) -> Array:
    """Their equation 10: -sum Z log Z over the probabilities Z of being below, within and above the limits.

    Their equation 11 drops the weights Z from it, and is then smallest on the border.
    """
    cumulative = ndtr([bound for _, bound in belief.bounds])
    return entr(np.maximum(np.diff(cumulative, axis=0, prepend=0.0, append=1.0), 0.0)).sum(axis=0)
