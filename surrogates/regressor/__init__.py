"""Gaussian process regression, averaged over kernels and warps by their evidence, and with networks for limits."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import digamma, polygamma
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from shoalmap.surrogates.arrays import Array, Indices, chunks, distinct, means, spread
from shoalmap.surrogates.averaging import KernelSearch, Surrogate, contenders, weigh
from shoalmap.surrogates.kernels import MATERN
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.regressor.ensemble import Ensemble, held_out_scores
from shoalmap.surrogates.regressor.outliers import outliers
from shoalmap.surrogates.regressor.value_model import ValueForm, ValueModel, Values
from shoalmap.surrogates.search import MapFit
from shoalmap.surrogates.settings import RegressorSettings
from shoalmap.surrogates.warps import Warp, one_signed, scale_of


class GPRegressor(RegressorMixin, Surrogate[ValueModel]):
    """Learns one output over the unit cube. Repeated rows are replicates, and teach it how the noise varies.

    Args:
        levels: The values at which accuracy matters most, such as limits. The asinh warp is centred among them.
        origins: For each column, where the input is zero in the user's units (below 0), or NaN. With these, power laws
            are tried: the log of the output over the logs of the inputs.
        kernels: The shapes to average over, in place of those in `settings`.
        structures: Also try rotated axes, and a sparse formula.
    """

    def __init__(
        self,
        kernels: Sequence[str] | None = None,
        levels: Sequence[float] = (),
        origins: Array | None = None,
        structures: bool = True,
        settings: RegressorSettings | None = None,
    ) -> None:
        self.kernels, self.structures, self.settings = kernels, structures, settings
        self.levels, self.origins = levels, origins

    def fit(self, X: Any, y: Any) -> Self:
        self.settings_ = settings = self._with_arguments(self.settings or RegressorSettings())
        self.noise_model_: ValueModel | None = None
        values = self._pool(X, y)
        sample = values.take(spread(len(values), settings.search_points))
        first = [form.fit(sample, None, 50) for form in self._forms(values)]
        sound = first if len(self.levels) else _true_to_scale(first, settings.most_miss)
        search = KernelSearch(settings, _score, [sound[at] for at in contenders(list(map(_score, sound)), 3)])
        # Only the warps that did well are tried with the other kernels, and with noise.
        for fit in search.fits[:2]:
            search.try_shapes(fit, 15)
        best = search.fits[0].model.form
        noisy = replace(best, noisy=True, log_odds=best.log_odds + settings.noisy_log_odds)
        search.fits.append(noisy.fit(sample, None, 20))
        search.try_rotated(sample.rows, 40)
        search.try_sparse(first[0], sample.rows, 50)
        if search.best.model.nugget > settings.fine_above and self.noise_model_ is None:
            fine = replace(first[0].model.form, fine=True, log_odds=settings.fine_log_odds).fit(sample, None, 20)
            search.fits.append(fine)
            search.try_sparse(fine, sample.rows, 30)
        self._settle(search.shortlist(), values)
        self.networks_ = self._train_networks(sample)
        self.models_, self.weights_ = self.networks_.joined(self.models_, self.weights_)
        return self

    def updated(self, X: Any, y: Any) -> Self:
        new = copy(self)
        values = new._pool(X, y)
        fits = [
            fit
            for fit in self.fits_
            if np.isfinite(fit.model.warp(values.means)).all() and np.ptp(fit.model.data.means)
        ]
        if not fits:
            return new.fit(X, y)
        if len(values) <= self.settings_.search_points:
            steps = [4, *[4 * (len(values) < 40)] * len(fits)]
            fits = [fit.refit(values, steps[at]) for at, fit in enumerate(fits)]
        new._settle(fits, values)
        new.networks_ = self.networks_.updated(values, 7 * (len(values) <= self.settings_.search_points))
        new.models_, new.weights_ = new.networks_.joined(new.models_, new.weights_)
        return new

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior median of the output's mean over seeds and, if asked, that estimate's deviation."""
        pieces = [
            self._blend([model.to_output(at.mean, at.sd) for model in self.models_ for at in [model.at(rows)]])
            for rows in chunks(self._rows(X))
        ]
        mean, sd = np.concatenate(pieces, axis=1)
        return (mean, sd) if return_std else mean

    def probability_within(self, X: Any, lower: float, upper: float) -> Array:
        """The probability that the output's mean lies between two values, which may be infinite."""
        return self._average(np.asarray(X, float), lambda model, rows: model.probability_within(rows, lower, upper))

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
            moments[:, ~self._unused] = model.held_out()
            pieces.append(model.to_output(moments[0], np.sqrt(moments[1])))
        mean, sd = self._blend(pieces)[:, self._places]
        return mean, sd

    def outliers(self) -> Indices:
        """Which of `leading.data` the models cannot account for."""
        return outliers(self.models_, self.weights_)

    def _blend(self, pieces: Sequence[tuple[Array, Array]]) -> Array:
        means, sds = np.array(pieces).transpose(1, 0, 2)
        mean = self.weights_ @ means
        return np.array([mean, np.hypot.reduce(np.sqrt(self.weights_)[:, None] * np.hypot(sds, means - mean))])

    def _pool(self, X: Any, y: Any) -> Values:
        rows, given = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.points_, self._places = distinct(rows)
        counts = np.bincount(self._places).astype(float)
        pooled = means(self._places, given.astype(float))
        scatter = np.zeros(len(counts))
        np.hypot.at(scatter, self._places, given - pooled[self._places])
        varied = np.flatnonzero(scatter > 1e-12 * np.abs(pooled) * counts)
        varied = varied[spread(len(varied), self.settings_.search_points)]
        if len(varied):
            self.noise_model_ = _fit_noise(self.points_[varied], scatter[varied], counts[varied] - 1)
        return Values(self.points_, pooled, counts, self.run_deviation(self.points_))

    def _forms(self, values: Values) -> list[ValueForm]:
        levels = np.array(self.levels, float)
        reach = np.abs(np.append(values.means, levels) - values.means[0]).max()
        plain = Warp("none", 0.0, float(reach or abs(values.means[0]) or 1.0))
        choices: list[tuple[Warp, Array | None, float]] = [(plain, None, 0.0)]
        if self.settings_.warp and len(values) > 3 and np.ptp(values.means):
            centre = float(levels.mean() if len(levels) else np.median(values.means))
            # The cap keeps one absurd value from setting the scale.
            typical = float(np.median(np.abs(values.means - centre)))
            width = typical + min(0.05 * scale_of(values.means), 5 * typical or np.inf)
            choices.append((Warp("asinh", centre, width), None, -3.0))
            if len(levels):
                choices.append((Warp("square", float(values.means.min()), scale_of(values.means)), None, -3.0))
            if one_signed(np.append(values.means, levels)) and not _collapses(values.means, levels):
                log = Warp("log", 0.0, float(np.median(values.means)))
                choices.append((log, None, -1.0))
                if self.origins is not None and not np.isnan(self.origins).all():
                    choices.append((log, self.origins, -1.0))
        return [ValueForm(Family(self.settings_.kernels[0]), *choice) for choice in choices]

    def _settle(self, fits: list[MapFit[ValueModel]], values: Values) -> None:
        scores = [_score(fit) - fit.occam_cost for fit in fits]
        self.fits_ = [fits[at] for at in contenders(scores, 4)]
        most = 4 if len(values) <= self.settings_.search_points else 1
        kept, self.weights_ = weigh([self.settings_.tempering * score for score in scores], most)
        used = spread(len(values), self.settings_.model_points)
        self._unused = ~np.isin(np.arange(len(values)), used)
        self.models_ = [fits[at].model.for_prediction(values.take(used), fits[at].occam_cost) for at in kept]

    def _train_networks(self, sample: Values) -> Ensemble:
        """None without a level to focus on, or with too few runs or too many."""
        settings = self.settings_
        levels = np.array(self.levels, float) if len(self.levels) else np.quantile(sample.means, settings.quantiles)
        fewest, most = settings.network_points
        enough = max(fewest, settings.network_points_per_input * sample.rows.shape[1])
        if not (settings.networks and len(levels) and enough <= len(self.points_) <= most and np.ptp(sample.means)):
            return Ensemble()
        best = self.fits_[0]
        scores = held_out_scores(self.models_, self.weights_, levels, settings)[spread(len(self.points_), len(sample))]
        # The processes' hyperparameters saw the values that were left out, so they are docked their Occam cost.
        return Ensemble.trained(best.model, levels, scores - best.occam_cost / len(sample), sample, settings)


def _score(fit: MapFit[ValueModel]) -> float:
    return fit.log_posterior + fit.model.form.log_odds


def _true_to_scale(fits: list[MapFit[ValueModel]], most_miss: float) -> list[MapFit[ValueModel]]:
    """The fits whose held-out values, in the output's own units, are not far worse than the best's.

    Evidence rewards a warp that magnifies a crowd of near-equal values, however much it then blurs the rest.
    """
    models = [fit.model for fit in fits]
    misses = np.array([np.abs(one.to_output(one.held_out()[0], np.zeros(1))[0] - one.data.means) for one in models])
    poor = misses.mean(axis=1) > most_miss * misses.mean(axis=1).min()
    return [fit for fit, dropped in zip(fits, poor, strict=True) if not dropped]


def _collapses(values: Array, levels: Array) -> bool:
    """Whether some values are as good as zero, like the yield of a dead flame. A log would attend to those alone."""
    decades, limits = np.sort(np.log10(np.abs(values))), np.log10(np.abs(levels))
    if not len(levels):
        # With no limit to give the scale, they are those below a gap that is wider than the span of the rest.
        return bool((np.diff(decades) > 2.5 + decades[-1] - decades[1:])[:-2].any())
    return bool(limits.min() - decades.min() > 6 + max(decades.max() - limits.max(), 0))


def _fit_noise(rows: Array, scatter: Array, freedom: Array) -> ValueModel:
    """Regress the log variance on root sums of squares. The log of chi-squared has a known bias and variance."""
    logs = 2 * np.log(scatter) - np.log(2) - digamma(freedom / 2)
    values = Values(rows, logs, np.ones(len(rows)), np.sqrt(polygamma(1, freedom / 2)))
    return ValueForm(Family(MATERN), Warp()).fit(values, None, 15).model
