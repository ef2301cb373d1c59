"""Several networks for one limited output, and the weight that they earn beside its Gaussian processes.

Each network is first trained without one fold of the runs, and scored on that fold. The processes are scored on runs
that they left out too. The weight is that of the mixture which predicts best, which is called stacking.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import t as student

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.regressor.network_model import NetworkFit, NetworkModel
from shoalmap.surrogates.regressor.value_model import ValueModel, Values
from shoalmap.surrogates.settings import RegressorSettings

FOLDS = 8
FREEDOM = 4
"""Scores use Student's t, so that one wild miss does not decide the weight."""
MOST_SHARE = 0.9
"""The scores of so few runs cannot rule the processes out."""


@dataclass(frozen=True)
class Ensemble:
    fits: Sequence[NetworkFit] = ()
    share: float = 0.0

    @classmethod
    def trained(
        cls, like: ValueModel, levels: Array, process_scores: Array, values: Values, settings: RegressorSettings
    ) -> Self:
        """Empty, as soon as the folds so far show that networks deserve too little weight."""
        folds, scores, fits, share = np.arange(len(values)) % FOLDS, np.full(len(values), np.nan), [], 0.0
        for index in range(settings.networks):
            held = folds == index % FOLDS
            rest = values.take(np.flatnonzero(~held))
            fits.append(NetworkFit.untrained(like, levels, index).trained(rest, 28))
            model = NetworkModel(fits[-1], rest)
            at = model.at(values.rows)
            variance = at.sd**2 + like.noise_of(values, model.nugget) + model.misfit
            scores[held] = _scores(model, at.mean, variance, values, levels, settings)[held]
            scored = ~np.isnan(scores)
            share = stacking_share(process_scores[scored], scores[scored])
            if share < settings.least_share:
                return cls()
        # Stacking keeps a worse model for its width. A map needs the better one, so the odds are squared.
        share = min(share**2 / (share**2 + (1 - share) ** 2), MOST_SHARE)
        return cls([fit.trained(values, 11) for fit in fits], share) if share >= settings.least_share else cls()

    def updated(self, values: Values, steps: int) -> Self:
        """Empty if a new value has no image under the networks' warp."""
        if not self.fits or not np.isfinite(self.fits[0].like.warp(values.means)).all():
            return type(self)()
        return replace(self, fits=[fit.trained(values, steps) for fit in self.fits] if steps else self.fits)

    def joined(self, models: list[ValueModel], weights: Array) -> tuple[list[ValueModel], Array]:
        """The processes and the networks, with their weights. All are conditioned on the same values."""
        networks = [NetworkModel(fit, models[0].data) for fit in self.fits]
        own = [self.share / len(networks) for _ in networks]
        return [*models, *networks], np.append((1 - self.share) * weights, own)


def held_out_scores(models: Sequence[ValueModel], weights: Array, levels: Array, settings: RegressorSettings) -> Array:
    """The score of a mixture of processes at each of their values, with that value left out."""
    each = [_scores(model, *model.held_out(), model.data, levels, settings) for model in models]
    return logsumexp(each, 0, weights[:, None])


def _scores(
    model: ValueModel, mean: Array, variance: Array, values: Values, levels: Array, settings: RegressorSettings
) -> Array:
    """The log density of each value near a limit. For a far value, the log chance of being far on that side.

    This censored likelihood is a proper score that asks for accuracy only where the border lies.
    """
    nearest = levels[np.abs(values.means[:, None] - levels).argmin(axis=1)]
    offsets, sd = values.means - nearest, np.sqrt(variance)
    edges = values.means.copy()
    for level in levels[np.isin(levels, nearest)]:
        reach = np.quantile(np.abs(offsets[nearest == level]), settings.near_share)
        far = (nearest == level) & (np.abs(offsets) > reach)
        edges[far] = level + reach * np.sign(offsets[far])
    misses = (model.to_latent(edges) - mean) / sd
    density = student.logpdf(misses, FREEDOM) + np.log(model.latent_slope(edges) / sd)
    return np.where(edges == values.means, density, student.logcdf(-np.sign(offsets) * misses, FREEDOM))


def stacking_share(processes: Array, networks: Array) -> float:
    """The posterior mean of the networks' weight in a mixture, from each side's log scores and a uniform prior."""
    shares = np.linspace(0.01, 0.99, 50)[:, None]
    fit = np.logaddexp(np.log1p(-shares) + processes, np.log(shares) + networks).sum(axis=1)
    return float(softmax(fit) @ shares[:, 0])
