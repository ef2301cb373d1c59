"""The default criterion: one look ahead over crashes and limits together."""

import numpy as np

from shoalmap.acquisitions.criteria.context import CriterionContext
from shoalmap.study.space.space import Array

NEARLY_KNOWN = 0.2


def look_ahead(context: CriterionContext) -> Array:
    """The expected fall in the integral of p (1 - p), where p is the probability of being feasible.

    That is the integral of E[p'^2] - p^2. A candidate always shows its label, and its outputs only if it survives.
    The conditions are independent, so their second moments multiply.
    """
    crash = context.links[0] if context.links[0].candidates.label else None
    square, gain = np.ones(1, np.float32), np.zeros(1, np.float32)
    for limit in context.links[bool(crash) :]:
        own_square, own_gain = limit.p_nodes**2, limit.value_gain()
        square, gain = square * own_square, gain * (own_square + own_gain) + square * own_gain
    if crash:
        survives, covariance = crash.label_covariance()
        label_gain = covariance**2 / (survives * (1 - survives))
        shown = np.maximum(crash.value_gain() - label_gain, 0) if crash.candidates.value_noise is not None else 0
        if_survives = crash.p_nodes + covariance / survives
        square_if_survives = if_survives.clip(max=1) ** 2 + shown
        gain = square * (label_gain + survives * shown) + survives * square_if_survives * gain
    # Late on, the gain that counts is where a verdict may still change. Early, that focus would lose islands.
    focus = context.p_nodes * (1 - context.p_nodes) if context.error < NEARLY_KNOWN else 1.0
    return gain @ (focus * context.weights)
