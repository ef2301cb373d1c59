"""What the models say across the input space, worked out once for every part of the report."""

from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import qmc

from shoalmap.acquisitions.design import allowed_sample
from shoalmap.acquisitions.predictions import predictions
from shoalmap.acquisitions.results import Ranges
from shoalmap.acquisitions.sensitivity import FEASIBLE, sensitivity
from shoalmap.acquisitions.threads import one_thread
from shoalmap.report.cuts import Cut
from shoalmap.report.drawing import Scale
from shoalmap.report.slices import Slice
from shoalmap.snapshot import Snapshot
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

_SAMPLE = 4096
_PAIRS = 512
"""For Sobol indices. That is enough to rank the inputs."""


class Findings:
    """For a study whose learner has been told at least one run."""

    def __init__(self, results: Snapshot, wanted: Slice | None = None) -> None:
        self.study, self.space, self.learner = results.study, results.study.space, results.learner
        self.runs, self.history, self.goal = results.sync.told, self.learner.history, self.learner.goal
        self.points = pd.DataFrame(self.history.points, columns=list(self.space.columns))
        self.scales = {name: Scale(name, self.study.inputs[name], tuple(seen)) for name, seen in self.points.items()}
        self.best, self.wanted = self.learner.best(), wanted or Slice()
        self._along: dict[Cut, Array] = {}

    def frame(self, rows: Array) -> pd.DataFrame:
        return pd.DataFrame(self.space.decode_columns(rows))

    def predict(self, points: pd.DataFrame) -> pd.DataFrame:
        """Of single runs, whatever the goal."""
        with one_thread():
            return predictions(self.goal, points, self.wanted.confidence, ())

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
        """Sobol's total index of each input, for feasibility and for each objective, unless it is withheld."""
        # Under uncertain inputs, failure is rare, and so few pairs would miss it.
        names = [] if self.study.uncertain else [FEASIBLE, *self.study.objectives]
        with one_thread():
            totals = {name: sensitivity(self.goal.models, name, _PAIRS)["total"] for name in names}
        return pd.DataFrame(totals, index=list(self.scales)).dropna(axis=1, how="all").fillna(0.0)

    def leading(self, count: int) -> list[Scale]:
        """The inputs that matter most, in the study's order."""
        if len(self.scales) <= count:
            return list(self.scales.values())
        names = (self.influence.sum(axis=1) if len(self.influence.columns) else self._main_effects).nlargest(count)
        return [scale for name, scale in self.scales.items() if name in names]

    @property
    def _main_effects(self) -> pd.Series:
        """How much the mean probability of being feasible differs along each input. It is never withheld."""
        chance, columns = self.predicted["p_feasible"], self.space.columns.items()
        bins = np.floor(5 * self.rows.clip(0, 0.999))
        return pd.Series({name: chance.groupby(list(bins[:, at].T)).mean().var(ddof=0) for name, at in columns})

    @cached_property
    def box(self) -> Ranges | None:
        return self.learner.safe_box(self.wanted.confidence) if self.wanted.box else None

    @cached_property
    def reference(self) -> Point:
        """The point that the slices pass through, with a value for each input that varies."""
        middle = {name: self.scales[name].middle(within) for name, within in (self.box or {}).items()}
        point = self._default_reference() | middle | self.wanted.at
        return {name: point[name] for name in self.scales}

    def _default_reference(self) -> Point:
        """The best design, or else the most central of the safest points. Uncertain inputs take typical values."""
        if self.best or not self.study.chosen:
            return self.space.decode(self.space.typical[None])[0] | (self.best.point if self.best else {})
        told = self.space.snap(self.history.rows[self.history.met][:500])
        rows = np.vstack([self.rows, told])
        chance = np.append(self.predicted["p_feasible"], self.predict(self.frame(told))["p_feasible"])
        rows = rows[chance >= 0.99 * chance.max()]
        return self.space.decode(rows[[np.square(rows - 0.5).sum(axis=1).argmin()]])[0]

    @property
    def through_best(self) -> bool:
        return bool(self.best and not self.wanted.at and not self.box)

    @cached_property
    def cuts(self) -> list[Cut]:
        """What the map shows: a line or a plane, or a plane for each pair of three or four inputs."""
        scales = [self.scales[name] for name in self.wanted.axes] or self.leading(3)
        through = self.reference if len(self.scales) > min(len(scales), 2) else {}
        if len(scales) < 3:
            return [Cut(tuple(scales), through, 80)]
        return [Cut(pair, through, 36) for pair in combinations(scales, 2)]

    def p_feasible(self, cut: Cut) -> Array:
        return self._on(cut)[0]

    def safe(self, cut: Cut) -> Array:
        """1 where the safe box would accept a design, and 0 where it would not."""
        return self._on(cut)[1]

    def _on(self, cut: Cut) -> Array:
        if cut not in self._along:
            self._along[cut] = cut.probabilities(lambda points: self.predict(points)[["p_feasible", "safe"]])
        return self._along[cut]
