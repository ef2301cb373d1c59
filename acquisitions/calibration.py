"""The models' probabilities, corrected by how their forecasts of later runs turned out.

Everything that users are told passes through here. Strategies choose points from the models as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shoalmap.acquisitions.crash_odds import CrashOdds
from shoalmap.acquisitions.forecasts import Forecasts
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.outlier_odds import OutlierOdds
from shoalmap.acquisitions.outputs import OutputPosterior
from shoalmap.surrogates.arrays import Array, Mask, chunks

SAME_POINT = 1e-5
"""Of each range. A point that went through a spreadsheet is still the point that was run."""
FEWEST_MISSES = 8
EXPLAINED = 0.8
"""A crash whose held-out chance of success is below this is no surprise to the models of today."""


@dataclass(frozen=True)
class Chances:
    """At some rows."""

    p_runs: Array
    p_feasible: Array
    assured: Array
    """A cautious bound on `p_feasible`. A row is safe at any confidence up to this."""


@dataclass(frozen=True)
class MapError:
    """Volumes misjudged, over the feasible volume."""

    expected: float
    floor: float
    """The part that is chance, which no further runs can remove."""


class Calibration:
    def __init__(self, models: Models, sample: Callable[[], Array]) -> None:
        """`sample` gives the rows over which errors are summed."""
        self._models, self._sample, self._settings = models, sample, models.settings.calibration
        self.forecasts, problem = Forecasts(models), models.problem
        self._by_run = problem.replicates == 1 and problem.min_success == 0.5
        """Whether to be feasible is simply for one run to succeed and meet its limits."""

    def chances(self, rows: Array) -> Chances:
        p_runs, p_feasible, assured = np.hstack([self._chances(part) for part in chunks(rows)])
        failed, share_met, reach = self._failed_points
        for point, share, radius in zip(failed, share_met, reach, strict=True):
            near = np.flatnonzero(np.abs(rows[:, 0] - point[0]) <= radius)
            distance = np.linalg.norm(rows[near] - point, axis=1)
            assured[near[distance <= radius]] = 0.0
            if self._by_run:
                same = near[distance <= SAME_POINT]
                p_feasible[same] = np.minimum(p_feasible[same], share)
        return Chances(p_runs, p_feasible, np.minimum(assured, p_feasible))

    def limit_probability(self, name: str, rows: Array) -> Array:
        if not self._models.data.ran.any():
            return self._models.limit_probability(name, rows)
        posteriors = (self._models.output_at(name, part) for part in chunks(rows))
        return np.concatenate([self._meets(name, one, self.limit_widening) for one in posteriors])

    @cached_property
    def error(self) -> MapError:
        rows = self._sample()
        chance = np.concatenate([self._chances(part)[1] for part in chunks(rows)])
        feasible = max(chance.sum(), 1e-300)
        expected = float(np.minimum(chance, 1 - chance).sum() / feasible)
        if not self._by_run:
            return MapError(expected, 0.0)
        known = np.concatenate([self._if_known(part) for part in chunks(rows)])
        return MapError(expected, min(float(np.minimum(known, 1 - known).sum() / feasible), expected))

    @cached_property
    def cautious_error(self) -> float:
        """The expected error under `cautious_widening`. Stopping rests on it."""
        if self.limit_widening >= (widening := self.cautious_widening):
            return self.error.expected
        chance = np.concatenate([self._chances(part, widening)[1] for part in chunks(self._sample())])
        return float(np.minimum(chance, 1 - chance).sum() / max(chance.sum(), 1e-300))

    @cached_property
    def crash_odds(self) -> CrashOdds | None:
        """None until runs have both crashed and succeeded."""
        ran, settings = self._models.data.ran, self._settings
        if ran.all() or not ran.any():
            return None
        classifier = self._models.classifier
        held_out, later = classifier.held_out(), self.forecasts.runs
        explained = ~ran & (held_out < EXPLAINED)
        odds = CrashOdds.before_evidence(settings, classifier.chance_weight, classifier.flake)
        odds = odds.after(held_out, ran, explained, settings.held_out_worth)
        return odds.after(self.forecasts.p_runs, ran[later], explained[later], settings.forecast_worth)

    @cached_property
    def limit_widening(self) -> float:
        """The factor on the limits' doubt. It takes only the root of a surprise: the models have learned from it."""
        settings = self._settings
        if self.limit_surprise is None:
            return settings.unchecked_widening
        return min(settings.usual_widening * self.limit_surprise**0.5, settings.most_widening)

    @property
    def cautious_widening(self) -> float:
        """The same with nothing narrowed, and the whole of `limit_surprise` kept."""
        settings = self._settings
        return float(np.clip(settings.usual_widening * (self.limit_surprise or 0.0), 1.0, settings.most_widening))

    @cached_property
    def limit_surprise(self) -> float | None:
        """How many times further out than it claimed today's map finds the earlier one, luck apart. At least 1.

        Later runs crowd along the border, so their own misses say little of the volume misjudged. Today's map spreads
        what they showed over the space.
        """
        models, settings = self._models, self._settings
        if not models.problem.limits or not len(self.forecasts.runs):
            return None
        rows = self._sample()
        runs = models.success(rows)[0]
        then, today = (
            np.concatenate([self._within_limits(one, part) for part in chunks(rows)])
            for one in (self.forecasts.earlier, models)
        )
        found, claimed = runs @ np.where(then > 0.5, 1 - today, today), runs @ np.minimum(then, 1 - then)
        # The added rows keep a handful of doubtful ones from deciding it.
        return max(float((found + 3) / (claimed + 3)) / settings.usual_excess, 1.0)

    def output_widening(self, name: str) -> float:
        """The factor on an output's deviation that would have put 95% of later values within two."""
        misses = self.forecasts.misses(name)
        return max(float(np.quantile(misses, 0.95)) / 2, 1.0) if len(misses) >= FEWEST_MISSES else 1.0

    def _noise(self, models: Models, name: str) -> float:
        return models.typical_noise(name) if self._by_run else 0.0

    def _meets(self, name: str, posterior: OutputPosterior, widening: float) -> Array:
        chance = posterior.within(*self._models.bounds[name], widening, self._noise(self._models, name))
        return self._outliers[name].allowed_for(chance) if self._by_run else chance

    @cached_property
    def _outliers(self) -> dict[str, OutlierOdds]:
        return {name: OutlierOdds.of(self._models, name, self._sample) for name in self._models.bounds}

    def _chances(self, rows: Array, least_widening: float = 0.0) -> Array:
        """The fields of `Chances`, from the models alone."""
        models, odds, by_run = self._models, self.crash_odds, self._by_run
        p_runs, reliable = models.success(rows, integrated=True)
        p_feasible = assured = p_runs if by_run else reliable
        one_run = p_runs
        if odds:
            p_feasible, assured = odds.expected(assured, of_a_run=by_run), odds.at_least(assured, of_a_run=by_run)
            p_runs, one_run = odds.expected(p_runs, of_a_run=True), odds.at_least(p_runs, of_a_run=True)
        if single := models.problem.replicates == 1:
            assured = np.minimum(assured, one_run)
        if not models.data.ran.any():
            return np.array([p_runs, p_feasible * 0.5 ** len(models.problem.limits), np.zeros(len(rows))])
        widening, settings = max(self.limit_widening, least_widening), self._settings
        few = settings.settled_points * models.problem.space.dimension / len(models.data.pooled)
        cautious = float(np.interp(few, (1, 2), (1, settings.early_safety))) * widening / settings.usual_widening
        for name, bounds in models.bounds.items():
            posterior = models.output_at(name, rows)
            p_feasible = p_feasible * self._meets(name, posterior, widening)
            assured = assured * posterior.agreed_within(*bounds, cautious, float(single))
            if single:
                assured *= self._outliers[name].surely_spared
        return np.array([p_runs, p_feasible, assured])

    def _if_known(self, rows: Array) -> Array:
        """The chance that a run is feasible once nothing is left to learn."""
        models = self._models
        chance = models.success_if_known(rows) * (1 - (self.crash_odds.stray_rate if self.crash_odds else 0.0))
        for name, bounds in models.bounds.items():
            within = models.output_at(name, rows).within_if_known(*bounds, models.typical_noise(name))
            chance *= self._outliers[name].allowed_for(within)
        return chance

    def _within_limits(self, models: Models, rows: Array) -> Array:
        """The chance that every limit is met, as `models` have it with the usual widening."""
        chance, widening = np.ones(len(rows)), self._settings.usual_widening
        for name, bounds in self._models.bounds.items():
            chance *= models.output_at(name, rows).within(*bounds, widening, self._noise(models, name))
        return chance

    @cached_property
    def _failed_points(self) -> tuple[Array, Array, Array]:
        """Failures that the models explain away: the rows, the share of runs there that were fine, and a radius.

        Nothing is safe within that radius, which reaches halfway to the nearest point that was fine.
        """
        data = self._models.data
        share = data.count(data.met) / data.count()
        failed: Mask = share < 1 if data.problem.replicates == 1 else ~data.pooled.met
        rows, share, fine = data.pooled.rows[failed], share[failed], data.pooled.rows[~failed]
        chance = np.concatenate([self._chances(part)[1] for part in chunks(rows)])
        halfway = KDTree(fine).query(rows)[0] / 2 if len(fine) else 0.0
        reach = np.where(chance > 0.5, halfway, 0.0).clip(SAME_POINT)
        return rows[chance > 1e-3], share[chance > 1e-3], reach[chance > 1e-3]
