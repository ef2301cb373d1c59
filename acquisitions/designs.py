"""The points that were run, as answers: which of them may be given, and with what outputs."""

from dataclasses import replace

import numpy as np

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.noise import is_noisy
from shoalmap.acquisitions.results import Best


class Designs:
    """One for each row of the pooled runs."""

    def __init__(self, models: Models) -> None:
        self._data = data = models.data
        noisy = [name for name in data.problem.needed_outputs if name in data.outputs and is_noisy(models, name)]
        self._estimates = {name: models.regressor(name).predict(data.pooled.rows, return_std=True) for name in noisy}
        means = {name: mean for name, (mean, _) in self._estimates.items()}
        self.judged = replace(data.pooled, outputs={**data.pooled.outputs, **means})
        """With estimates in place of noisy means, of which the best would be merely the luckiest."""
        complete = self.judged.feasible & (data.count() >= data.problem.replicates)
        self.contenders = complete if complete.any() else self.judged.feasible
        """Those that may be an answer. Those with all their replicates come first."""

    def __getitem__(self, point: int | np.intp) -> Best:
        data = self._data
        own = data.point_index == point
        run = int(np.argmax(own * (1 + data.ran.astype(int) + data.met)))
        outputs = {name: float(one[point]) for name, one in self.judged.outputs.items() if np.isfinite(one[point])}
        errors = {name: float(sd[point]) for name, (_, sd) in self._estimates.items()}
        return Best(run, dict(data.points[run]), outputs, int(own.sum()), int(data.ran[own].sum()), errors)
