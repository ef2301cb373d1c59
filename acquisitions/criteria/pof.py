"""Probability of feasibility (Kaintura et al., 2018), which samples the inside of the region."""

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array


def pof(context: CriterionContext) -> Array:
    """The probability of being feasible, times the variance that is left."""
    return context.p_feasible * context.spread**2
