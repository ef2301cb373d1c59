"""How often a fresh run gives a wild value of a limited output.

Runs crowd along the border, which is also where an output is most often rough. So each outlier counts for the share of
the space that is nearest to it, and not as one run among all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from shoalmap.acquisitions.models import Models
from shoalmap.surrogates.arrays import Array

SAMPLE = 4096


@dataclass(frozen=True)
class OutlierOdds:
    within: float = 0.0
    beyond: float = 0.0
    """The rates of outliers that meet the limit, and that break it."""
    surely_spared: float = 1.0
    """A cautious chance that none breaks it. Here they may strike anywhere, and their count is raised by its root."""

    @classmethod
    def of(cls, models: Models, name: str, sample: Callable[[], Array]) -> Self:
        regressor, (lower, upper) = models.regressor(name), models.bounds[name]
        if not len(wild := regressor.outliers()):
            return cls()
        values = regressor.leading.data
        nearest = KDTree(np.vstack([values.rows, models.data.rows[~models.data.ran]])).query(sample()[:SAMPLE])[1]
        # The added one keeps a run that no sampled row is nearest to from counting for nothing.
        volumes = 1 + np.bincount(nearest, minlength=len(values))[: len(values)]
        shares, met = volumes[wild] / volumes.sum(), (values.means[wild] >= lower) & (values.means[wild] <= upper)
        broke = int((~met).sum())
        return cls(float(shares @ met), float(shares @ ~met), max(1 - (broke + broke**0.5) / len(values), 0.0))

    def allowed_for(self, chance: Array) -> Array:
        """The chance that a run meets the limit, from that of a run that is no outlier."""
        return chance + self.within * (1 - chance) - self.beyond * chance
