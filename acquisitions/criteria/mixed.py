"""The mixed criterion: explore and exploit by turns."""

import numpy as np

from shoalmap.acquisitions.prospect import Prospect
from shoalmap.study.space.space import Array


def mixed(prospect: Prospect) -> Array:
    """Every other point has the largest latent variance. The rest have the probability nearest one half."""
    return prospect.spread if len(prospect.taken) % 2 else -np.abs(prospect.p_feasible - 0.5)
