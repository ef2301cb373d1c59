"""One output's posterior at some rows, in a form that can be widened and given the noise of a run."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.surrogates.regressor import GPRegressor


class OutputPosterior:
    def __init__(self, regressor: "GPRegressor", rows: Array) -> None:
        self._regressor, self._moments, deviations = regressor, [], regressor.run_deviation(rows)
        for model in regressor.models_:
            at = model.at(rows)
            self._moments.append((at.mean, at.sd, model.run_noise(at, deviations)))

    def below(self, level: float | Array, widening: float = 1.0, noise: float = 0.0) -> Array:
        """The probability of a value below `level`, with the deviation widened and this share of one run's noise."""
        chances = [
            ndtr(
                (model.to_latent(np.asarray(level)) - mean) / np.sqrt((widening * sd) ** 2 + noise * of_a_run + 1e-300)
            )
            for model, (mean, sd, of_a_run) in zip(self._regressor.models_, self._moments, strict=True)
        ]
        return self._regressor.weights_ @ chances

    def within(self, lower: float, upper: float, widening: float = 1.0, noise: float = 0.0) -> Array:
        return np.clip(self.below(upper, widening, noise) - self.below(lower, widening, noise), 0.0, 1.0)
