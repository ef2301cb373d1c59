"""How good is each model? Each point is predicted by a model that has not seen it."""

from dataclasses import dataclass

import numpy as np

from shoalmap.acquisitions.models import Models
from shoalmap.study.spec.problem import Limit
from shoalmap.surrogates.arrays import Array, means

FEWEST_POINTS = 4
ROOM = 5  # Outputs that the study does not need cost a fit each, so they only make the number up to this.


@dataclass(frozen=True)
class OutputCheck:
    """For each point: what was seen, on average, and the mean and sd predicted."""

    name: str
    limit: Limit | None
    seen: Array
    mean: Array
    sd: Array

    @property
    def error(self) -> float:
        return float(np.hypot.reduce(self.seen - self.mean) / np.sqrt(len(self.seen)))

    @property
    def r2(self) -> float:
        from sklearn.metrics import r2_score

        return float(r2_score(self.seen, self.mean))

    @property
    def covered(self) -> float:
        """The share within two standard deviations, give or take rounding."""
        return float((np.abs(self.seen - self.mean) <= 2 * self.sd + 1e-9 * np.abs(self.seen)).mean())

    @property
    def right_side(self) -> float | None:
        return float((self.limit.holds(self.seen) == self.limit.holds(self.mean)).mean()) if self.limit else None


class Validation:
    def __init__(self, models: Models) -> None:
        data, limits = models.data, models.problem.limits
        needed = [name for name in models.problem.needed_outputs if name in data.outputs]
        others = [name for name, values in data.outputs.items() if name not in needed and np.nanstd(values) > 0]
        held_out = models.held_out(needed + others[: max(ROOM - len(needed), 0)])
        self.outputs = []
        for name in held_out.means:
            runs = np.column_stack([data.outputs[name], held_out.means[name], held_out.sds[name]])
            points = means(data.point_index, runs)
            if len(points := points[np.isfinite(points).all(axis=1)]) >= FEWEST_POINTS:
                self.outputs.append(OutputCheck(name, limits.get(name), *points.T))
        self.ran, self.p_runs, share = data.ran, held_out.p_runs, data.ran.mean()
        self.crashes = bool(0 < share < 1 and len(data.pooled) >= FEWEST_POINTS)
        """Whether there is a crash model to judge. Guessing is always naming the commoner outcome, or its share."""
        self.accuracy, self.guessing = ((self.p_runs > 0.5) == self.ran).mean(), max(share, 1 - share)
        self.brier, self.guessing_brier = np.square(self.p_runs - self.ran).mean(), share * (1 - share)

    def __bool__(self) -> bool:
        return bool(self.outputs or self.crashes)
