"""Several networks for one limited output, and the weights that they earn beside its Gaussian processes.

Each network is first trained without one fold of the runs, and scored on that fold. The processes are scored on runs
that they left out too. The weights are those of the mixture which predicts best, which is called stacking.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from math import ceil
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import t as student

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.regressor.designs import envelopes, layered
from shoalmap.surrogates.regressor.network_model import NetworkFit, NetworkModel
from shoalmap.surrogates.regressor.value_model import ValueModel, Values
from shoalmap.surrogates.settings import RegressorSettings

KINDS = (layered, envelopes)
FOLDS = 8
HANDICAP = 0.1
"""Added to a network's scores: it is scored alone and without a whole fold, but used in an average with every run."""
STEPS = 24
"""Of the grid of weights."""
FREEDOM = 4
"""Scores use Student's t, so that one wild miss does not decide the weight."""
MOST_SHARE = 0.9
"""The scores of so few runs cannot rule the processes out."""


@dataclass(frozen=True)
class Ensemble:
    fits: Sequence[NetworkFit] = ()
    weights: Sequence[float] = ()

    @classmethod
    def trained(
        cls, like: ValueModel, levels: Array, process_scores: Array, values: Values, settings: RegressorSettings
    ) -> Self:
        tried = (_by_folds(kind(like, levels, values), process_scores, values, settings) for kind in KINDS)
        kinds = [kind for kind in tried if kind]
        shares = stacking_shares(np.array([process_scores, *(scores for _, scores in kinds)]))
        shares[1:] *= shares[1:] >= settings.least_share
        shares *= min(1 / shares.sum(), MOST_SHARE / max(shares[1:].sum(), 1e-300))
        fits, weights = [], []
        for (members, _), share in zip(kinds, shares[1:], strict=True):
            # Each network takes time at every prediction, so a kind with little weight keeps few.
            kept = members[: ceil(1.5 * share * len(members))]
            fits += [fit.trained(values, 11) for fit in kept]
            weights += [share / len(kept) for _ in kept]
        return cls(fits, weights)

    def updated(self, values: Values, steps: int) -> Self:
        """Empty if a new value has no image under the networks' warp."""
        if not self.fits or not np.isfinite(self.fits[0].like.warp(values.means)).all():
            return type(self)()
        return replace(self, fits=[fit.trained(values, steps) for fit in self.fits] if steps else self.fits)

    def joined(self, models: list[ValueModel], weights: Array) -> tuple[list[ValueModel], Array]:
        """The processes and the networks, with their weights. All are conditioned on the same values."""
        networks = [NetworkModel(fit, models[0].data) for fit in self.fits]
        return [*models, *networks], np.append((1 - sum(self.weights)) * weights, self.weights)


def _by_folds(
    untrained: Iterable[NetworkFit], process_scores: Array, values: Values, settings: RegressorSettings
) -> tuple[list[NetworkFit], Array] | None:
    """Networks of one kind, and each value's score. None as soon as the folds so far earn them too little weight."""
    folds, scores, fits = np.arange(len(values)) % FOLDS, np.full(len(values), np.nan), []
    for index, fit in enumerate(islice(untrained, settings.networks)):
        held = folds == index % FOLDS
        rest = values.take(np.flatnonzero(~held))
        fits.append(fit.trained(rest, 28))
        model = NetworkModel(fits[-1], rest)
        at = model.at(values.rows)
        variance = at.sd**2 + model.noise_of(values, model.nugget) + model.misfit
        scores[held] = _scores(model, at.mean, variance, values, fit.levels, settings)[held] + HANDICAP
        if stacking_shares(np.array([process_scores, scores]))[1] < settings.least_share:
            return None
    return fits, scores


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
    edges, distances = values.means.copy(), np.abs(offsets)
    for level in levels[np.isin(levels, nearest)]:
        own = nearest == level
        reach = np.quantile(distances[own], settings.near_share)
        far = own & (distances > reach)
        edges[far] = level + reach * np.sign(offsets[far])
    misses = (model.to_latent(edges) - mean) / sd
    density = student.logpdf(misses, FREEDOM) + np.log(model.latent_slope(edges) / sd)
    return np.where(edges == values.means, density, student.logcdf(-np.sign(offsets) * misses, FREEDOM))


def stacking_shares(scores: Array) -> Array:
    """The posterior mean of a mixture's weights, under a uniform prior. Each row has one model's log scores."""
    steps = np.array([step for step in product(range(STEPS + 1), repeat=len(scores)) if sum(step) == STEPS]) + 0.5
    shares, scored = steps / steps[0].sum(), scores[:, ~np.isnan(scores).any(axis=0)]
    return softmax(np.log(shares @ softmax(scored, axis=0)).sum(axis=1)) @ shares
