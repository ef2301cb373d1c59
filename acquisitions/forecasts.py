"""What the models said of runs that they had not yet seen.

They are fitted again to the first half or so of the runs, hyperparameters and all, and predict the rest. Unlike
cross-validation, that owes nothing to the runs predicted, nor to the runs that were chosen because of them.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from shoalmap.acquisitions.models import Models
from shoalmap.surrogates.arrays import Array, Indices, spread

MOST_RUNS = 1000
"""Of the later runs, at most this many are predicted."""
UPDATES = (1.25, 1.5, 1.75)
"""The crash model is brought up to date at these multiples of its runs, so that one mistake is not counted often."""


class Forecasts:
    def __init__(self, models: Models) -> None:
        self._data, self.earlier = models.data, models.earlier

    @cached_property
    def runs(self) -> Indices:
        """The later runs, less repeats of earlier points. None if the earlier runs were too few to learn from."""
        data, seen = self._data, self.earlier.data
        if seen.pooled.ran.sum() < data.problem.space.dimension + 2:
            return np.empty(0, np.intp)
        later = np.flatnonzero(data.point_index >= len(seen.pooled))
        return later[spread(len(later), MOST_RUNS)]

    @cached_property
    def p_runs(self) -> Array:
        """For each of `runs`, the chance of success that was forecast."""
        rows, first = self._data.rows[self.runs], len(self.earlier.data)
        if not len(rows):
            return np.empty(0)
        chance = self.earlier.classifier.success(rows, 0.5)[0]
        for size in (int(first * factor) for factor in UPDATES if first < MOST_RUNS // 4):
            if (unseen := self._data.point_index[self.runs] > self._data.point_index[:size].max()).any():
                updated = self.earlier.classifier_after(self._data.take(np.arange(size)))
                chance[unseen] = updated.success(rows[unseen], 0.5)[0]
        return chance

    def misses(self, name: str) -> Array:
        """How many deviations each later value of an output lay from its forecast."""
        values = self._data.outputs[name][self.runs]
        seen = np.isfinite(values)
        if not seen.any() or len(np.unique(self.earlier.data.outputs[name])) <= 2:
            return np.empty(0)
        below = self.earlier.output_at(name, self._data.rows[self.runs[seen]]).below(values[seen], noise=1.0)
        return np.abs(ndtri(np.clip(below, ndtr(-8), ndtr(8))))
