"""Soft mean objective cost of uncertainty (Zhao et al., 2021)."""

import numpy as np

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array

SHARPNESS = 20.0


def smocu(context: CriterionContext) -> Array:
    """The expected accuracy after the label, with a soft maximum for max(p, 1 - p) so that small gains count too."""
    soft = [
        chance * (np.logaddexp(SHARPNESS * p, SHARPNESS * (1 - p)) @ context.weights)
        for chance, p in context.after_label()
    ]
    return np.sum(soft, axis=0) / SHARPNESS
