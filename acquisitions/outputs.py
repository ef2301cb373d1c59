"""One output's posterior at some rows, in a form that can be widened and given the noise of a run."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.surrogates.regressor import GPRegressor

SUREST = 8.0


class OutputPosterior:
    def __init__(self, regressor: "GPRegressor", rows: Array) -> None:
        self._regressor, deviations = regressor, regressor.run_deviation(rows)
        self._moments: list[tuple[Array, Array, Array]] = []
        for model in regressor.models_:
            at = model.at(rows)
            noise = model.run_noise(at, deviations)
            # What only a lesser hypothesis calls noise is its own misfit, which more runs would remove.
            self._moments.append((at.mean, at.sd, np.minimum(noise, self._moments[0][2]) if self._moments else noise))

    def below(self, level: float | Array, widening: float = 1.0, noise: float = 0.0) -> Array:
        """The probability of a value below `level`, with the deviation widened and this share of one run's noise."""
        return self._regressor.weights_ @ self._each_below(level, widening, noise)

    def within(self, lower: float, upper: float, widening: float = 1.0, noise: float = 0.0) -> Array:
        """A `widening` below 1 also narrows the hypotheses' disagreement, but never past what noise leaves."""
        wider = max(widening, 1.0)
        chance = np.clip(self.below(upper, wider, noise) - self.below(lower, wider, noise), 0.0, 1.0)
        if widening >= 1:
            return chance
        known = self.within_if_known(lower, upper, noise)
        luck = np.min([known, 1 - known, chance, 1 - chance], axis=0)
        return np.clip(ndtr(ndtri(chance) / widening), luck, 1 - luck)

    def agreed_within(self, lower: float, upper: float, widening: float, noise: float) -> Array:
        """By the hypotheses' `consensus`, with each deviation widened and this share of one run's noise."""
        each = self._each_below(upper, widening, noise) - self._each_below(lower, widening, noise)
        return consensus(each, self._regressor.weights_)

    def within_if_known(self, lower: float, upper: float, noise: float) -> Array:
        """The same if the mean were known exactly, so that only noise is left."""
        each = self._each_below(upper, 0.0, noise) - self._each_below(lower, 0.0, noise)
        return without_doubt(each, self._regressor.weights_)

    def _each_below(self, level: float | Array, widening: float, noise: float) -> Array:
        scores = [
            (model.to_latent(np.asarray(level)) - mean) / np.sqrt((widening * sd) ** 2 + noise * of_a_run + 1e-300)
            for model, (mean, sd, of_a_run) in zip(self._regressor.models_, self._moments, strict=True)
        ]
        return ndtr(scores)


def consensus(chances: Array, weights: Array) -> Array:
    """The chance at the hypotheses' mean normal score, taken on a scale that keeps the surest from deciding it.

    In a mean of their chances, one that cannot hold a cliff would put the whole region in doubt.
    """
    scores = ndtri(np.clip(chances, ndtr(-SUREST), ndtr(SUREST)))
    return ndtr(np.sinh(weights @ np.arcsinh(scores)))


def without_doubt(chances: Array, weights: Array) -> Array:
    """The hypotheses' chances, each folded onto the likelier side: where they disagree, more runs would settle it."""
    luck = weights @ np.minimum(chances, 1 - chances)
    return np.where(weights @ chances > 0.5, 1 - luck, luck)
