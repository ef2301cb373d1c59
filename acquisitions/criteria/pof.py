"""Probability of feasibility (Kaintura et al., 2018), which samples the inside of the region."""

from shoalmap.acquisitions.prospect import Prospect
from shoalmap.study.space.space import Array


def pof(prospect: Prospect) -> Array:
    """The probability of being feasible, times the variance that is left."""
    return prospect.p_feasible * prospect.spread**2
