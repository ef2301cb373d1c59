"""What the models say across the input space, worked out once for every part of the report."""

from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import qmc

from shoalmap.acquisitions.design import allowed_sample
from shoalmap.acquisitions.predictions import predictions
from shoalmap.acquisitions.threads import one_thread
from shoalmap.report.cuts import Cut
from shoalmap.report.drawing import Scale
from shoalmap.snapshot import Snapshot
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

SURE = 0.95
_SAMPLE = 4096
_SWAPS = 512


class Findings:
    """For a study whose learner has been told at least one run."""

    def __init__(self, results: Snapshot) -> None:
        self.study, self.space, self.learner = results.study, results.study.space, results.learner
        self.runs, self.history, self.goal = results.sync.told, self.learner.history, self.learner.goal
        self.points = pd.DataFrame(self.history.points, columns=list(self.space.columns))
        self.scales = {name: Scale(name, self.study.inputs[name], tuple(seen)) for name, seen in self.points.items()}
        self.best = self.learner.best()
        self.safe_word = "feasible" if self.study.limits else "safe"
        self._along: dict[Cut, Array] = {}

    def frame(self, rows: Array) -> pd.DataFrame:
        return pd.DataFrame(self.space.decode_columns(rows))

    def predict(self, points: pd.DataFrame) -> pd.DataFrame:
        """Of single runs, whatever the goal."""
        with one_thread():
            return predictions(self.goal, points, None, ())

    @cached_property
    def rows(self) -> Array:
        """An even sample of the space that the rules allow."""
        rows = self.space.snap(qmc.Sobol(self.space.dimension, rng=0).random(_SAMPLE))
        allowed = self.space.allowed(rows)
        return rows[allowed] if allowed.mean() > 0.4 else allowed_sample(self.space, _SAMPLE, np.random.default_rng(0))

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.frame(self.rows)

    @cached_property
    def predicted(self) -> pd.DataFrame:
        """At each point of the sample."""
        return self.predict(self.sample)

    @cached_property
    def influence(self) -> pd.DataFrame:
        """How much p_runs and p_feasible change when one input alone is drawn again: Sobol's total index."""
        base = self.rows[:_SWAPS]
        others, before = np.random.default_rng(0).permutation(self.rows)[: len(base)], self.predicted[: len(base)]
        changed = np.tile(base, (len(self.scales), 1, 1))
        for block, where in zip(changed, self.space.columns.values(), strict=True):
            block[:, where] = others[:, where]
        rows = changed.reshape(-1, self.space.dimension)
        after, allowed = self.predict(self.frame(rows)), self.space.allowed(rows).reshape(len(changed), -1)
        indices = {}
        for key in ("p_runs", "p_feasible"):
            squares = (after[key].to_numpy().reshape(allowed.shape) - before[key].to_numpy()) ** 2
            change = (squares * allowed).sum(axis=1) / np.maximum(allowed.sum(axis=1), 1)
            indices[key] = np.minimum(change / 2 / max(before[key].var(ddof=0), 1e-12), 1.0)
        return pd.DataFrame(indices, index=list(self.scales))

    def leading(self, count: int) -> list[Scale]:
        """The inputs that matter most to feasibility, in the study's order."""
        if len(self.scales) <= count:
            return list(self.scales.values())
        names = self.influence["p_feasible"].nlargest(count).index
        return [scale for name, scale in self.scales.items() if name in names]

    @cached_property
    def reference(self) -> Point:
        """What slices pass through: the best design, or the most central of the safest points."""
        if self.best:
            return self.space.decode(self.space.typical[None])[0] | self.best.point
        told = self.space.snap(self.history.rows[self.history.met][:500])
        rows = np.vstack([self.rows, told])
        chance = np.append(self.predicted["p_feasible"], self.predict(self.frame(told))["p_feasible"])
        rows = rows[chance >= 0.99 * chance.max()]
        return self.space.decode(rows[[np.square(rows - 0.5).sum(axis=1).argmin()]])[0]

    @cached_property
    def cuts(self) -> list[Cut]:
        """What the map shows: the whole space, or planes along the three inputs that matter most."""
        scales = self.leading(3)
        if len(scales) < 3:
            return [Cut(tuple(scales), {}, 80)]
        return [Cut(pair, self.reference, 36) for pair in combinations(scales, 2)]

    def p_feasible(self, cut: Cut) -> Array:
        if cut not in self._along:
            self._along[cut] = cut.probabilities(lambda points: self.predict(points)[["p_feasible"]])[0]
        return self._along[cut]
