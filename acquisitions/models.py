"""The surrogates of a study, as a pure function of its runs.

Hyperparameters are searched afresh only on a ladder of sizes. Between rungs, a model starts from the search on the
rung below, which a resumed study repeats exactly. So remembering that search saves time and changes nothing.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoalmap.acquisitions.history import History
from shoalmap.study.space.space import Array, Space
from shoalmap.study.spec.problem import Problem
from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.conditions import Condition, Runs, Within
from shoalmap.surrogates.feasibility import Feasibility
from shoalmap.surrogates.regressor import GPRegressor

RUNG_RATIO = 1.2
FEW_VALUES, FEW_VALUES_RATIO = 50, 1.1
"""While an output has few values, a handful more can overturn its hypotheses, so the rungs are closer."""

Searches = dict[str | None, tuple[int, Any]]
"""For each output, and None for the classifier: the latest rung and the estimator fitted there."""


def rung(count: int, ratio: float = RUNG_RATIO) -> int:
    """The largest size on the ladder that is not above `count`."""
    size = 0
    while (following := max(1, math.ceil(size * ratio))) <= count:
        size = following
    return size


class Models:
    """Fits each surrogate when it is first needed."""

    def __init__(self, problem: Problem, history: History, searches: Searches) -> None:
        self.problem, self.history, self._searches = problem, history, searches
        self._regressors: dict[str, GPRegressor] = {}

    @cached_property
    def sign_names(self) -> list[str]:
        """The outputs offered to the classifier as warning signs."""
        wanted = self.problem.warning_sign
        return [name for name in self.history.outputs if wanted == "auto" or (name == wanted and wanted != "none")]

    @cached_property
    def classifier(self) -> GPClassifier:
        history = self.history
        outputs = np.array([history.outputs[name] for name in self.sign_names]).reshape(-1, len(history)).T
        # While one outcome is rare, each doubling of it is worth a new search too.
        rare = min(np.flatnonzero(history.ran), np.flatnonzero(~history.ran), key=len)
        size = max(rung(len(history)), int(rare[rung(len(rare), 2) - 1]) + 1 if len(rare) else 0)
        estimator = GPClassifier(trust_sign=self.problem.warning_sign != "auto")
        return self._fit(None, estimator, size, history.rows, history.ran, outputs)

    def regressor(self, name: str) -> GPRegressor:
        if name not in self._regressors:
            values, limit = self.history.outputs[name], self.problem.limits.get(name)
            seen = np.isfinite(values)
            levels = [level for level in (limit.min, limit.max) if level is not None] if limit else []
            estimator = GPRegressor(levels=levels, origins=_origins(self.problem.space))
            count = int(seen.sum())
            size = max(rung(count), rung(min(count, FEW_VALUES), FEW_VALUES_RATIO))
            self._regressors[name] = self._fit(name, estimator, size, self.history.rows[seen], values[seen])
        return self._regressors[name]

    @cached_property
    def feasibility(self) -> Feasibility:
        """What is left to learn. A study of limits spends nothing on crashes until it has seen one."""
        problem, ran = self.problem, self.history.ran
        conditions: list[Condition] = []
        if not problem.limits or not ran.all():
            conditions.append(Runs(self.classifier, problem.min_success))
        if ran.any():
            for name in problem.limits:
                conditions.append(Within(self.regressor(name), *self._bounds[name], problem.replicates))
        return Feasibility(conditions)

    def success(self, rows: Array) -> tuple[Array, Array]:
        """The probability that one run succeeds, and that the share `min_success` of seeds would."""
        if not len(self.history):
            return np.full(len(rows), 0.5), np.full(len(rows), 0.5)
        runs, reliable = self.classifier.success(rows, self.problem.min_success)
        return 1 - self._can_crash * (1 - runs), 1 - self._can_crash * (1 - reliable)

    def limit_probability(self, name: str, rows: Array) -> Array:
        if not self.history.ran.any():
            return np.full(len(rows), 0.5)
        return self.regressor(name).probability_within(rows, *self._bounds[name])

    @cached_property
    def _bounds(self) -> dict[str, tuple[float, float]]:
        return {
            name: (-self._past_ties(name, -limit.lower, -1), self._past_ties(name, limit.upper, 1))
            for name, limit in self.problem.limits.items()
        }

    def _past_ties(self, name: str, upper: float, sign: int) -> float:
        """An upper limit on `sign` times an output, moved a little if runs rest exactly on it, as a count's do.

        Those runs meet the limit, but a continuous model would give them even odds. Runs on a round-number grid tie
        too, so it moves no further than the model's own errors, and at most halfway to the next value.
        """
        values = sign * self.history.outputs[name][self.history.ran]
        if (values == upper).sum() < min(2, len(values)):
            return upper
        steps = values[values > upper] - upper if values.max() > upper else upper - values[values < upper]
        if not len(steps):
            return upper + (abs(upper) or 1.0) / 2
        errors = sign * self.regressor(name).held_out()[0] - values
        return upper + float(min(steps.min() / 2, 3 * np.hypot.reduce(errors) / np.sqrt(len(errors))))

    @property
    def _can_crash(self) -> float:
        """The probability that the simulator ever crashes, from even odds in a study that is about something else."""
        if not self.history.ran.all() or not (self.problem.limits or self.problem.objective):
            return 1.0
        evidence = np.exp(self.classifier.models_[0].log_evidence)
        return float(evidence / (1 + evidence))

    def _fit(self, key: str | None, estimator: Any, size: int, *columns: Any) -> Any:
        if key not in self._searches or self._searches[key][0] != size:
            self._searches[key] = size, estimator.fit(*(column[:size] for column in columns))
        searched = self._searches[key][1]
        return searched if size == len(columns[0]) else searched.updated(*columns)


def _origins(space: Space) -> Array:
    """Where each positive input on a linear scale would be zero, on the unit cube. NaN for the other columns."""
    origins = np.full(space.dimension, np.nan)
    for name, where in space.columns.items():
        spec = space.inputs[name]
        if spec.low is not None and spec.low > 0 and not spec.log:
            low, high = spec.bounds
            half_step = 0.5 * spec.integer
            origins[where] = -(low - half_step) / (high - low + 2 * half_step)
    return origins
