"""Expected hypervolume improvement: how much more of the objectives' space a run is expected to dominate."""

from collections.abc import Sequence

import numpy as np

from shoalmap.acquisitions.pareto import OpenBoxes
from shoalmap.surrogates.arrays import Array

Outcomes = tuple[Array, Array]
"""What one objective may turn out to be: costs, with a column for each candidate, and the probability of each row."""


def expected_hypervolume_gain(boxes: OpenBoxes, objectives: Sequence[Outcomes]) -> Array:
    """The sum over the boxes of the product over the objectives of E[(upper - cost)+ - (lower - cost)+]."""
    return boxes.volume([_depths(levels, *one) for levels, one in zip(boxes.levels.T, objectives, strict=True)])


def _depths(levels: Array, costs: Array, weights: Array) -> Array:
    """E (level - cost)+, for each level and candidate, from running sums over the outcomes below each level."""
    count = costs.shape[1]
    cells = (np.searchsorted(levels, costs) * count + np.arange(count)).ravel()
    chance, total = (
        np.bincount(cells, part.ravel(), (len(levels) + 1) * count).reshape(-1, count)[1:-1].cumsum(axis=0)
        for part in np.broadcast_arrays(weights[:, None], weights[:, None] * costs)
    )
    return np.vstack([np.zeros(count), levels[1:, None] * chance - total])
