"""Values of an output that its models cannot account for.

A run just over a misplaced cliff is missed widely too. Unlike an outlier, it has like values close by.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from shoalmap.surrogates.arrays import Array, Indices, Mask
from shoalmap.surrogates.regressor.value_model import ValueModel

DEVIATIONS = 3.0
STEP, STEP_GAP = 0.1, 0.5
"""What the models predict at this step along any input must stay this share of the miss away from an outlier."""
NEIGHBOURS_PER_INPUT, NEIGHBOUR_GAP = 3, 0.25
"""And so must the values of the nearest ordinary runs."""


def outliers(models: Sequence[ValueModel], weights: Array) -> Indices:
    """Which of the models' values most of them miss widely when each is left out, and stand alone."""
    rows, values, dimension = models[0].data.rows, models[0].data.means, models[0].data.rows.shape[1]

    def median(each: list[Array]) -> Array:
        return np.quantile(each, 0.5, axis=0, weights=weights, method="inverted_cdf")

    def agreed(means: list[Array]) -> Array:
        return median([model.to_output(mean, np.zeros(1))[0] for model, mean in zip(models, means, strict=True)])

    odd = median([np.abs(model.usual_misses()) for model in models]) > DEVIATIONS
    if odd.all() or not odd.any():
        return np.empty(0, np.intp)
    misses = values[odd] - agreed([model.held_out()[0][odd] for model in models])

    def apart(others: Array, share: float) -> Mask:
        return ((values[odd] - others) * np.sign(misses)).min(axis=0) > share * np.abs(misses)

    around = (STEP * np.vstack([np.eye(dimension), -np.eye(dimension)])[:, None] + rows[odd]).reshape(-1, dimension)
    predicted = agreed([model.at(around).mean for model in models]).reshape(2 * dimension, -1)
    ranks = 1 + np.arange(min(NEIGHBOURS_PER_INPUT * dimension, (~odd).sum()))
    nearest = values[~odd][KDTree(rows[~odd]).query(rows[odd], ranks)[1].T]
    return np.flatnonzero(odd)[apart(predicted, STEP_GAP) & apart(nearest, NEIGHBOUR_GAP)]
