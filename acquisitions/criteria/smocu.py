"""Soft mean objective cost of uncertainty (Zhao et al., 2021)."""

import numpy as np

from shoalmap.acquisitions.prospect import Prospect
from shoalmap.study.space.space import Array

SHARPNESS = 20.0


def smocu(prospect: Prospect) -> Array:
    """The expected accuracy after the label, with a soft maximum for max(p, 1 - p) so that small gains count too."""
    soft = [
        chance * (np.logaddexp(SHARPNESS * p, SHARPNESS * (1 - p)) @ prospect.weights)
        for chance, p in prospect.after_label()
    ]
    return np.sum(soft, axis=0) / SHARPNESS
