"""The surrogates of a study, as a pure function of its runs.

Hyperparameters are searched afresh only at a series of sizes. In between, a model starts from the search at the
size below, which a resumed study repeats exactly. So remembering that search saves time and changes nothing.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.results import CrossValidation, WarningSign
from shoalmap.acquisitions.settings import Settings
from shoalmap.acquisitions.stand_ins import tamed
from shoalmap.study.space.space import Array, Space
from shoalmap.surrogates.arrays import chunks
from shoalmap.surrogates.settings import RegressorSettings

# scikit-learn takes seconds to load, and the first design does not need it.
if TYPE_CHECKING:
    from shoalmap.acquisitions.outputs import OutputPosterior
    from shoalmap.surrogates.classifier import GPClassifier
    from shoalmap.surrogates.conditions import Feasibility
    from shoalmap.surrogates.regressor import GPRegressor

Searches = dict[Hashable, tuple[Hashable, Any]]
"""For each output, and None for the classifier: what the latest search saw, and the estimator fitted there."""
USUAL_MISS = 0.55
"""The median held-out miss of a sound model, in deviations: less than a normal's 0.67, since it was fitted to them."""
EARLIER = ("earlier",)
"""Its key for the models of the earlier runs."""


def search_size(count: int, growth: float) -> int:
    """The largest size, of a series that grows by this factor, that is not above `count`."""
    size = 0
    while (following := max(1, math.ceil(size * growth))) <= count:
        size = following
    return size


class Models:
    """Fits each surrogate when it is first needed."""

    def __init__(self, data: Dataset, settings: Settings, searches: Searches) -> None:
        self.problem, self.data, self.settings, self._searches = data.problem, data, settings, searches
        self.fitted: dict[Hashable, Any] = {}

    @property
    def classifier(self) -> "GPClassifier":
        if None not in self.fitted:
            from shoalmap.surrogates.classifier import GPClassifier

            data = self.data
            # While one outcome is rare, each doubling of it is worth a new search too.
            rare = min(np.flatnonzero(data.ran), np.flatnonzero(~data.ran), key=len)
            doubled = int(rare[search_size(len(rare), 2) - 1]) + 1 if len(rare) else 0
            size = max(search_size(len(data), self.settings.search_growth), doubled)
            estimator = GPClassifier(trust_sign=self.problem.warning_sign != "auto", settings=self.settings.classifier)
            self._fit(None, estimator, size, data.rows, data.ran, data.columns(data.sign_names))
        return self.fitted[None]

    def regressor(self, name: str) -> "GPRegressor":
        if name not in self.fitted:
            from shoalmap.surrogates.regressor import GPRegressor

            values, limit, settings = tamed(self.data, name), self.problem.limits.get(name), self.settings
            seen = np.isfinite(values)
            levels = [level for level in (limit.min, limit.max) if level is not None] if limit else []
            estimator = GPRegressor(
                levels=levels, origins=_origins(self.problem.space), settings=self._settings_for(name)
            )
            count = int(seen.sum())
            early = search_size(min(count, settings.few_values), settings.early_search_growth)
            size = max(search_size(count, settings.search_growth), early)
            self._fit(name, estimator, size, self.data.rows[seen], values[seen])
        return self.fitted[name]

    def _settings_for(self, name: str) -> RegressorSettings:
        usual, front, objectives = self.settings.regressor, self.settings.front, self.problem.objectives
        if len(objectives) < 2 or name not in objectives:
            return usual
        networks, points = min(front.networks, usual.networks), (front.network_points, usual.network_points[1])
        return replace(usual, quantiles=front.quantiles, networks=networks, network_points=points)

    def output_at(self, name: str, rows: Array) -> "OutputPosterior":
        from shoalmap.acquisitions.outputs import OutputPosterior

        return OutputPosterior(self.regressor(name), rows)

    def typical_noise(self, name: str) -> float:
        """The share of an output's fitted noise that most runs show. A few outliers can account for all the rest."""
        if (key := ("noise", name)) not in self.fitted:
            values, (mean, sd) = tamed(self.data, name), self.regressor(name).held_out()
            misses = np.abs(values[np.isfinite(values)] - mean) / (sd + 1e-300)
            self.fitted[key] = min(float(np.median(misses)) / USUAL_MISS, 1.0) ** 2
        return self.fitted[key]

    @property
    def earlier(self) -> "Models":
        """The models of the first half or so of the runs. They change only now and then, so they are remembered."""
        size = search_size(int(self.settings.calibration.earlier_share * len(self.data)), self.settings.search_growth)
        seen = size, tuple(self.data.outputs)
        if EARLIER not in self._searches or self._searches[EARLIER][0] != seen:
            self._searches[EARLIER] = seen, Models(self.data.take(np.arange(size)), self.settings, {})
        return self._searches[EARLIER][1]

    def classifier_after(self, more: Dataset) -> "GPClassifier":
        """The classifier once it has seen `more`, which begins with these runs, with no new search."""
        if len(more) not in self.fitted:
            self.fitted[len(more)] = self.classifier.updated(more.rows, more.ran, more.columns(more.sign_names))
        return self.fitted[len(more)]

    @cached_property
    def feasibility(self) -> "Feasibility":
        """What is left to learn. A study of limits spends nothing on crashes until it has seen one."""
        from shoalmap.surrogates.conditions import Feasibility, Succeeds, Within

        problem, ran = self.problem, self.data.ran
        crashes = [Succeeds(self.classifier, problem.min_success)] if not problem.limits or not ran.all() else []
        names = problem.limits if ran.any() else ()
        return Feasibility(
            [*crashes, *(Within(self.regressor(name), *self.bounds[name], problem.replicates) for name in names)]
        )

    def p_feasible(self, rows: Array) -> Array:
        """As the models have it, before `Calibration` widens it."""
        chances = [self.limit_probability(name, rows) for name in self.problem.limits]
        return np.prod([self.success(rows)[1], *chances], axis=0)

    def warning_sign(self) -> WarningSign | None:
        names = self.data.sign_names
        found = self.classifier.warning_sign() if names and not self.data.ran.all() else None
        return WarningSign(names[found.column], found.crashes_below, found.level) if found else None

    def held_out(self, outputs: Sequence[str]) -> CrossValidation:
        data, means, sds = self.data, {}, {}
        for name in outputs:
            means[name], sds[name] = moments = np.full((2, len(data)), np.nan)
            moments[:, np.isfinite(data.outputs[name])] = self.regressor(name).held_out()
        return CrossValidation(self.classifier.held_out() if len(data) else np.empty(0), means, sds)

    def random(self, *purpose: int) -> np.random.Generator:
        """The same numbers for the same seed, runs and purpose, whatever was asked before."""
        return np.random.default_rng([self.problem.seed, len(self.data), *purpose])

    def success(self, rows: Array, *, integrated: bool = False) -> tuple[Array, Array]:
        """The probability that one run succeeds, and that the share `min_success` of seeds would."""
        if not len(self.data):
            return np.full(len(rows), 0.5), np.full(len(rows), 0.5)
        classifier = self.classifier.integrated() if integrated else self.classifier
        runs, reliable = classifier.success(rows, self.problem.min_success)
        return 1 - self._can_crash * (1 - runs), 1 - self._can_crash * (1 - reliable)

    def success_if_known(self, rows: Array) -> Array:
        """The probability that one run succeeds if the crash model's best guess is exact: what is left is chance."""
        from shoalmap.acquisitions.outputs import without_doubt

        if self.data.ran.all():
            return np.ones(len(rows))
        models, weights = self.classifier.models_, self.classifier.weights_
        each = [[one.p_runs(one.at(part).mean, np.zeros(len(part))) for one in models] for part in chunks(rows)]
        return without_doubt(np.hstack(each), weights)

    def limit_probability(self, name: str, rows: Array) -> Array:
        if not self.data.ran.any():
            return np.full(len(rows), 0.5)
        return self.regressor(name).probability_within(rows, *self.bounds[name])

    @cached_property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The range of each limited output, once a run has succeeded."""
        return {
            name: (-self._past_ties(name, -limit.lower, -1), self._past_ties(name, limit.upper, 1))
            for name, limit in self.problem.limits.items()
        }

    def _past_ties(self, name: str, upper: float, side: int) -> float:
        """An upper limit on `side` times an output, moved a little if runs rest exactly on it, as a count's do.

        Those runs meet the limit, or break a strict one, but a continuous model would give them even odds. Runs on a
        round-number grid tie too, so it moves no further than the model's errors, nor past halfway to the next value.
        """
        values = side * self.data.outputs[name][self.data.ran]
        if (values == upper).sum() < min(2, len(values)):
            return upper
        outward = -1 if self.problem.limits[name].strict else 1
        steps = outward * (values[values != upper] - upper)
        if not len(steps):
            return upper + outward * (abs(upper) or 1.0) / 2
        step = steps[steps > 0].min() if steps.max() > 0 else -steps.max()
        errors = side * self.regressor(name).held_out()[0] - values
        return upper + outward * float(min(step / 2, 3 * np.hypot.reduce(errors) / np.sqrt(len(errors))))

    @property
    def _can_crash(self) -> float:
        """The probability that the simulator ever crashes, from even odds in a study that is about something else."""
        if not self.data.ran.all() or not (self.problem.limits or self.problem.objectives):
            return 1.0
        evidence = np.exp(self.classifier.leading.log_evidence)
        return float(evidence / (1 + evidence))

    def _fit(self, key: str | None, estimator: Any, size: int, *columns: Any) -> None:
        # A later run can change how an earlier stand-in is drawn in.
        seen = tuple(column[:size].tobytes() for column in columns)
        if key not in self._searches or self._searches[key][0] != seen:
            self._searches[key] = seen, estimator.fit(*(column[:size] for column in columns))
        searched = self._searches[key][1]
        self.fitted[key] = searched if size == len(columns[0]) else searched.updated(*columns)


def _origins(space: Space) -> Array:
    """Where each positive input on a linear scale would be zero, on the unit cube. NaN for the other columns."""
    origins = np.full(space.dimension, np.nan)
    for name, where in space.columns.items():
        spec = space.inputs[name]
        if spec.numeric and spec.bounds[0] > 0 and not spec.on_log_scale:
            low, high = spec.bounds
            half_step = 0.5 * spec.integer
            origins[where] = -(low - half_step) / (high - low + 2 * half_step)
    return origins
