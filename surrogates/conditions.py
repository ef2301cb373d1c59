"""Crashes and limits in one form: a standard normal latent at each point, which must lie between two bounds.

An average of several models is not Gaussian. It is given the bounds that keep its probabilities exactly, and the
correlations of the mixture, so that a run which would tell the models apart counts as informative.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.classifier.label_model import LabelModel
from shoalmap.surrogates.posterior import Latent
from shoalmap.surrogates.regressor import GPRegressor
from shoalmap.surrogates.regressor.value_model import ValueModel

CERTAIN = 8.0
"""Standardised bounds are cut off here."""


@dataclass(frozen=True)
class Label:
    """A run survives if the latent plus noise of variance `noise` is above `threshold`, and no flake strikes."""

    threshold: Array
    noise: Array
    flake: float


@dataclass(frozen=True)
class Belief:
    """One condition at some rows. A missing bound is None."""

    lower: Array | None
    upper: Array | None
    spread: Array
    """The posterior deviation as a share of the prior's."""
    value_noise: Array | None = None
    """A surviving point shows the latent plus noise of this variance. None if it shows nothing."""
    label: Label | None = None

    @property
    def bounds(self) -> list[tuple[float, Array]]:
        """Each bound with its sign in the probability: Phi(upper) - Phi(lower)."""
        return [(sign, bound) for sign, bound in ((-1.0, self.lower), (1.0, self.upper)) if bound is not None]

    @property
    def probability(self) -> Array:
        if self.lower is None:
            return ndtr(self.upper)
        return ndtr(-self.lower) if self.upper is None else ndtr(self.upper) - ndtr(self.lower)


@dataclass(frozen=True)
class View:
    """A belief, with what is needed to correlate it with another."""

    belief: Belief
    latents: Sequence[Latent]
    disagreement: Array
    """For each model, how far its standardised mean is from the average, times the root of its weight."""
    scale: Array
    """One over the mixture's deviation."""


class Condition(ABC):
    """Something that must hold at a feasible point, as a weighted set of models sees it."""

    def __init__(self, models: Sequence[LabelModel | ValueModel], weights: Array) -> None:
        self._models, self._weights = models, weights

    @abstractmethod
    def probability(self, rows: Array) -> Array: ...

    @abstractmethod
    def view(self, rows: Array) -> View: ...

    def correlation(self, left: View, right: View) -> Array:
        total = (left.disagreement * left.scale).T @ (right.disagreement * right.scale)
        for model, weight, here, there in zip(self._models, self._weights, left.latents, right.latents, strict=True):
            covariance = model.posterior.covariance(here, there)
            covariance *= (weight * left.scale / here.sd)[:, None]
            covariance *= right.scale / there.sd
            total += covariance
        return total

    def _bound(self, latents: Sequence[Latent], levels: Sequence[float] | Array) -> tuple[Array, Array]:
        """The mixture's standardised bound, and each model's own."""
        own = np.array([(level - at.mean) / at.sd for at, level in zip(latents, levels, strict=True)])
        return self._mixed(own), own

    def _mixed(self, bounds: Array) -> Array:
        return np.clip(ndtri(np.minimum(self._weights @ ndtr(bounds), 1.0)), -CERTAIN, CERTAIN)

    def _spread(self, latents: Sequence[Latent]) -> Array:
        return self._weights @ [at.sd / at.prior_sd for at in latents]

    def _view(self, belief: Belief, latents: Sequence[Latent], own_bounds: Array) -> View:
        own = np.clip(own_bounds, -3.0, 3.0)
        disagreement = np.sqrt(self._weights)[:, None] * (own - self._weights @ own)
        return View(belief, latents, disagreement, 1 / np.sqrt(1 + (disagreement**2).sum(axis=0)))


class Succeeds(Condition):
    """At least `min_success` of the seeds succeed."""

    def __init__(self, classifier: GPClassifier, min_success: float) -> None:
        super().__init__(classifier.models_, classifier.weights_)
        self._classifier, self._min_success = classifier, min_success

    def probability(self, rows: Array) -> Array:
        return self._classifier.success(rows, self._min_success)[1]

    def view(self, rows: Array) -> View:
        models, weights = self._classifier.models_, self._weights
        latents = [model.at(rows) for model in models]
        pairs = list(zip(models, latents, strict=True))
        lower, own = self._bound(latents, [model.threshold(self._min_success) for model in models])
        shares = np.array([at.sd**2 / (at.sd**2 + model.noise) for model, at in pairs])
        threshold = self._mixed(np.sqrt(shares) * [-at.mean / at.sd for at in latents])
        share = weights @ shares
        label = Label(threshold / np.sqrt(share), 1 / share - 1, self._classifier.flake)
        shown = weights @ [model.shown_share(at) for model, at in pairs]
        value_noise = 1 / np.maximum(shown, 1e-9) - 1 if shown.any() else None
        return self._view(Belief(lower, None, self._spread(latents), value_noise, label), latents, own)


class Within(Condition):
    """An output's mean lies between `lower` and `upper`, of which one may be infinite."""

    def __init__(self, regressor: GPRegressor, lower: float, upper: float, replicates: int) -> None:
        super().__init__(regressor.models_, regressor.weights_)
        self._regressor, self._limits, self._replicates = regressor, (lower, upper), replicates

    def probability(self, rows: Array) -> Array:
        return self._regressor.probability_within(rows, *self._limits)

    def view(self, rows: Array) -> View:
        models = self._regressor.models_
        latents = [model.at(rows) for model in models]
        levels = np.array([model.to_latent(np.array(self._limits)) for model in models])
        sides = {side: self._bound(latents, levels[:, side]) for side in (0, 1) if np.isfinite(self._limits[side])}
        lower, upper = (sides[side][0] if side in sides else None for side in (0, 1))
        deviations = self._regressor.run_deviation(rows)
        noises = [
            (model.run_noise(at, deviations) + model.misfit) / self._replicates
            for model, at in zip(models, latents, strict=True)
        ]
        share = self._weights @ [at.sd**2 / (at.sd**2 + noise) for at, noise in zip(latents, noises, strict=True)]
        belief = Belief(lower, upper, self._spread(latents), 1 / share - 1, None)
        return self._view(belief, latents, np.mean([np.clip(own, -3.0, 3.0) for _, own in sides.values()], axis=0))


@dataclass(frozen=True)
class Feasibility:
    """Independent conditions that must all hold. A crash condition, if there is one, comes first."""

    conditions: Sequence[Condition]

    def probability(self, rows: Array) -> Array:
        probability = np.ones(len(rows))
        for condition in self.conditions:
            # Most points soon fail one condition for certain, and need not be put to the rest.
            open_ = probability > 1e-12
            probability[open_] *= condition.probability(rows[open_])
        return probability


def join_views(first: View, second: View) -> View:
    """The rows of both, for correlating. The belief is the second's alone."""
    latents = [
        Latent(
            np.vstack([one.features, other.features]),
            *(np.hstack(pair) for pair in zip(one[1:], other[1:], strict=True)),
        )
        for one, other in zip(first.latents, second.latents, strict=True)
    ]
    disagreement = np.hstack([first.disagreement, second.disagreement])
    return View(second.belief, latents, disagreement, np.append(first.scale, second.scale))
