"""The mixed criterion: explore and exploit by turns."""

import numpy as np

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array


def mixed(context: CriterionContext) -> Array:
    """Every other point has the largest latent variance. The rest have the probability nearest one half."""
    return context.spread if len(context.taken) % 2 else -np.abs(context.p_feasible - 0.5)
