"""Values of an output that its models cannot account for."""

from collections.abc import Sequence

import numpy as np

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.regressor.value_model import ValueModel

DEVIATIONS = 3.0
STEP = 0.1
"""Of an input's range. A value that the models expect within such a step only shows that a cliff was misplaced."""


def outliers(models: Sequence[ValueModel], weights: Array) -> Array:
    """Among the models' values, those that most of them miss widely when the value is left out."""
    first, values = models[0], models[0].data

    def median(each: list[Array]) -> Array:
        return np.quantile(each, 0.5, axis=0, weights=weights, method="inverted_cdf")

    def agreed(means: list[Array]) -> Array:
        """The median of the models' latent means, on the first one's scale."""
        outputs = [model.to_output(mean, np.zeros(1))[0] for model, mean in zip(models, means, strict=True)]
        return first.to_latent(median(outputs))

    odd = median([np.abs(model.usual_misses()) for model in models]) > DEVIATIONS
    if not odd.any():
        return np.empty(0)
    seen, dimension = first.to_latent(values.means[odd]), values.rows.shape[1]
    misses = seen - agreed([model.held_out()[0][odd] for model in models])
    steps = STEP * np.vstack([np.eye(dimension), -np.eye(dimension)])
    around = (steps[:, None] + values.rows[odd]).reshape(-1, dimension)
    gaps = seen - agreed([model.at(around).mean for model in models]).reshape(len(steps), -1)
    return values.means[odd][(gaps * misses).min(axis=0) > 0.5 * misses**2]
