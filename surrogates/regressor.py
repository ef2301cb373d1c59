"""Gaussian process regression, averaged over kernels and warps by their evidence."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import digamma, polygamma
from sklearn.base import BaseEstimator, RegressorMixin

from shoalmap.surrogates.arrays import Array, chunks, distinct, spread, totals
from shoalmap.surrogates.families import Family, sparse
from shoalmap.surrogates.kernels import MATERN, RATIONAL, ROUGH_MATERN, SQUARED_EXPONENTIAL
from shoalmap.surrogates.search import Peak, contenders, weigh
from shoalmap.surrogates.value_model import ValueForm, ValueModel, Values
from shoalmap.surrogates.warps import Warp, one_signed, scale_of

SEARCH_POINTS = 300
"""Hyperparameters are searched on at most this many points."""
MODEL_POINTS = 2000
"""The posterior uses at most this many."""
NOISY_LOG_ODDS = -2.0
"""Mild, because with few runs the noisy form is also a useful second opinion on an exact output."""
TEMPERING = 0.5
"""Evidence at fitted hyperparameters overstates the differences between forms, so it counts for this share."""


class GPRegressor(RegressorMixin, BaseEstimator):
    """Learns one output over the unit cube. Repeated rows are replicates, and teach it how the noise varies.

    Args:
        kernels: The kernel families to average over.
        warp: Also try the log and asinh of the output.
        levels: The values at which accuracy matters most, such as limits. The asinh warp is centred among them.
        origins: For each column, where the input is zero in the user's units (below 0), or NaN. With these, power laws
            are tried: the log of the output over the logs of the inputs.
        structures: Also try turned axes, and a sparse formula.
    """

    def __init__(
        self,
        kernels: Sequence[str] = (SQUARED_EXPONENTIAL, RATIONAL, ROUGH_MATERN),
        warp: bool = True,
        levels: Sequence[float] = (),
        origins: Array | None = None,
        structures: bool = True,
    ) -> None:
        self.kernels = kernels
        self.warp = warp
        self.levels = levels
        self.origins = origins
        self.structures = structures

    def fit(self, X: Any, y: Any) -> Self:
        """Search every form's hyperparameters afresh."""
        self.noise_model_: ValueModel | None = None
        values = self._pool(X, y)
        sample = values.take(spread(len(values), SEARCH_POINTS))
        first = [form.fit(sample, None, 50) for form in self._forms(values)]
        peaks = [first[at] for at in contenders([_score(peak) for peak in first], 3)]
        # Only the warps that did well are tried with the other kernels, and with noise.
        for peak in peaks[:2]:
            peaks += [_as(Family(shape), peak, peak.position, 15) for shape in self.kernels[1:]]
        best = peaks[0].fit.form
        peaks.append(replace(best, noisy=True, log_odds=best.log_odds + NOISY_LOG_ODDS).fit(sample, None, 20))
        if self.structures:
            top = max(peaks, key=_score)
            peaks += [_as(family, top, top.position, 40) for family in top.fit.form.family.turned(sample.rows)]
            peaks += [_as(family, first[0], None, 50) for family in sparse(sample.rows)]
        self._settle(peaks, values)
        return self

    def updated(self, X: Any, y: Any) -> Self:
        """A new estimator for somewhat more data, which starts from this one's search. Far quicker than `fit`."""
        new = copy(self)
        values = new._pool(X, y)
        peaks = [
            peak
            for peak in self.peaks_
            if np.isfinite(peak.fit.warp(values.means)).all() and np.ptp(peak.fit.values.means)
        ]
        if not peaks:
            return new.fit(X, y)
        if len(values) <= SEARCH_POINTS:
            steps = [4, *[4 * (len(values) < 40)] * len(peaks)]
            peaks = [peak.fit.form.fit(values, peak.position, steps[at]) for at, peak in enumerate(peaks)]
        new._settle(peaks, values)
        return new

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The output's mean over seeds and, if asked, the standard deviation of that estimate."""
        pieces = [
            self._blend([model.to_output(at.mean, at.sd) for model in self.models_ for at in [model.at(rows)]])
            for rows in chunks(np.asarray(X, float))
        ]
        mean, sd = np.concatenate(pieces, axis=1)
        return (mean, sd) if return_std else mean

    def probability_within(self, X: Any, lower: float, upper: float) -> Array:
        """The probability that the output's mean lies between two values, which may be infinite."""
        pieces = [
            self.weights_ @ [model.probability_within(rows, lower, upper) for model in self.models_]
            for rows in chunks(np.asarray(X, float))
        ]
        return np.clip(np.concatenate(pieces), 0.0, 1.0)

    def run_deviation(self, X: Any) -> Array:
        """The standard deviation between replicates at each row: zero where there were none, or they agreed."""
        if self.noise_model_ is None:
            return np.zeros(len(X))
        at = self.noise_model_.at(np.asarray(X, float))
        return np.exp(self.noise_model_.to_output(at.mean, at.sd)[0] / 2)

    def held_out(self) -> tuple[Array, Array]:
        """For each training row, the mean and deviation of its point's average when that point is left out."""
        pieces = []
        for model in self.models_:
            at = model.at(self.points_[self._unused])
            moments = np.empty((2, len(self.points_)))
            moments[:, self._unused] = at.mean, at.sd**2 + model.nugget
            moments[:, ~self._unused] = model.posterior.held_out()
            pieces.append(model.to_output(moments[0], np.sqrt(moments[1])))
        mean, sd = self._blend(pieces)[:, self._places]
        return mean, sd

    def _blend(self, pieces: Sequence[tuple[Array, Array]]) -> Array:
        means, sds = np.array(pieces).transpose(1, 0, 2)
        mean = self.weights_ @ means
        return np.array([mean, np.hypot.reduce(np.sqrt(self.weights_)[:, None] * np.hypot(sds, means - mean))])

    def _pool(self, X: Any, y: Any) -> Values:
        rows, given = np.asarray(X, float), np.asarray(y, float)
        if rows.ndim != 2 or given.shape != (len(rows),) or not len(rows) or not np.isfinite(rows.sum() + given).all():
            raise ValueError("X must be a finite matrix with at least one row, and y one finite value for each row.")
        self.n_features_in_ = rows.shape[1]
        self.points_, self._places = distinct(rows)
        counts = np.bincount(self._places).astype(float)
        means = totals(self._places, given) / counts
        scatter = np.zeros(len(counts))
        np.hypot.at(scatter, self._places, given - means[self._places])
        varied = np.flatnonzero(scatter > 1e-12 * np.abs(means) * counts)
        varied = varied[spread(len(varied), SEARCH_POINTS)]
        if len(varied):
            self.noise_model_ = _fit_noise(self.points_[varied], scatter[varied], counts[varied] - 1)
        return Values(self.points_, means, counts, self.run_deviation(self.points_))

    def _forms(self, values: Values) -> list[ValueForm]:
        levels = np.array(self.levels, float)
        reach = np.abs(np.append(values.means, levels) - values.means[0]).max()
        plain = Warp("none", 0.0, float(reach or abs(values.means[0]) or 1.0))
        choices: list[tuple[Warp, Array | None, float]] = [(plain, None, 0.0)]
        if self.warp and len(values) > 3 and np.ptp(values.means):
            centre = float(levels.mean() if len(levels) else np.median(values.means))
            # The cap keeps one absurd value from setting the scale.
            typical = float(np.median(np.abs(values.means - centre)))
            width = typical + min(0.05 * scale_of(values.means), 5 * typical or np.inf)
            choices.append((Warp("asinh", centre, width), None, -3.0))
            if one_signed(np.append(values.means, levels)):
                log = Warp("log", 0.0, float(np.median(values.means)))
                choices.append((log, None, -1.0))
                if self.origins is not None and not np.isnan(self.origins).all():
                    choices.append((log, self.origins, -1.0))
        return [ValueForm(Family(self.kernels[0]), *choice) for choice in choices]

    def _settle(self, peaks: list[Peak[ValueModel]], values: Values) -> None:
        scores = [_score(peak) for peak in peaks]
        self.peaks_ = [peaks[at] for at in contenders(scores, 4)]
        kept, self.weights_ = weigh([TEMPERING * score for score in scores], 4 if len(values) <= SEARCH_POINTS else 1)
        used = spread(len(values), MODEL_POINTS)
        self._unused = ~np.isin(np.arange(len(values)), used)
        self.models_ = [peaks[at].fit.for_prediction(values.take(used)) for at in kept]


def _score(peak: Peak[ValueModel]) -> float:
    return peak.height + peak.fit.form.log_odds - peak.fit.selection_cost


def _as(family: Family, peak: Peak[ValueModel], start: Array | None, steps: int) -> Peak[ValueModel]:
    """A peak's warp and values, fitted with another kernel."""
    return replace(peak.fit.form, family=family).fit(peak.fit.values, start, steps)


def _fit_noise(rows: Array, scatter: Array, freedom: Array) -> ValueModel:
    """Regress the log variance on root sums of squares. The log of chi-squared has a known bias and variance."""
    logs = 2 * np.log(scatter) - np.log(2) - digamma(freedom / 2)
    values = Values(rows, logs, np.ones(len(rows)), np.sqrt(polygamma(1, freedom / 2)))
    return ValueForm(Family(MATERN), Warp()).fit(values, None, 15).fit
