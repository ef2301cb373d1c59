"""How often runs really succeed where the crash model gives some chance, learned from its forecasts.

The chance is read as a normal score z. A candidate curve turns z into a rate of success: it has a scale, normal or
heavy tails, and a rate of stray crashes that strike anywhere. The curves are weighed by how well they explain outcomes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax, stdtr

from shoalmap.acquisitions.settings import CalibrationSettings
from shoalmap.surrogates.arrays import Array, Mask

SCALES = 2 ** np.linspace(0, 1.5, 7)
STRAY_RATES = (0.02, 0.05, 0.12)
SCORES = np.linspace(-4.5, 4.5, 91)
"""Beyond these, only a stray crash surprises."""
SCATTERED = (0.1, 0.5)
"""Between these weights on chance, the prior passes from that of a sharp border to that of a scattered one."""


@dataclass(frozen=True)
class CrashOdds:
    curves: Array
    """One row for each candidate: its rate of success at each of `SCORES`, stray crashes apart."""
    strays: Array
    weights: Array
    settings: CalibrationSettings
    flake: float
    """The rate of stray crashes that the model already allows for. It is no doubt, so no curve rescales it."""

    @classmethod
    def before_evidence(cls, settings: CalibrationSettings, chance_weight: float, flake: float) -> Self:
        """A model that gives weight to chance is more often too sure than one that sees a sharp border."""
        scale, heavy, stray = np.array(list(product(SCALES, (False, True), (0.0, *STRAY_RATES)))).T
        scores = SCORES / (scale[:, None] * np.interp(chance_weight, SCATTERED, settings.least_scale))
        curves = np.where(heavy[:, None], stdtr(1, scores), ndtr(scores))
        curves = (curves - curves[:, :1]) / (curves[:, -1:] - curves[:, :1])
        weights = np.exp(-0.5 * (np.log(scale) / settings.scale_spread) ** 2)
        heavy_tails = np.interp(chance_weight, SCATTERED, settings.heavy_tails)
        weights *= np.where(heavy, heavy_tails, 1 - heavy_tails)
        weights *= np.where(stray, settings.strays / len(STRAY_RATES), 1 - settings.strays)
        return cls(curves, stray, weights / weights.sum(), settings, flake)

    def after(self, forecast: Array, ran: Mask, explained: Mask, worth: float) -> Self:
        """Given outcomes that had these chances of success, each counting as `worth` of an independent run.

        A crash that has since been `explained`, as part of a region of them, was no stray.
        """
        rates = np.array([self._along(curve, forecast, of_a_run=True) for curve in self.curves])
        rates = (rates * (1 - np.outer(self.strays, ~explained))).clip(1e-4, 1 - 1e-4)
        evidence = worth * np.log(np.where(ran, rates, 1 - rates)).sum(axis=1)
        return replace(self, weights=softmax(np.log(self.weights + 1e-300) + evidence))

    @property
    def stray_rate(self) -> float:
        return float(self.weights @ self.strays)

    def expected(self, chance: Array, *, of_a_run: bool) -> Array:
        """By the median curve. The mean would let an unlikely, gloomy one multiply the error of a sharp border."""
        return self._along(self._quantiles[of_a_run][1], chance, of_a_run=of_a_run)

    def at_least(self, chance: Array, *, of_a_run: bool) -> Array:
        """A rate that all but the gloomiest curves reach."""
        return self._along(self._quantiles[of_a_run][0], chance, of_a_run=of_a_run)

    @cached_property
    def _quantiles(self) -> list[Array]:
        """Without stray crashes, then with them. They fell single runs, but are too few to make a point unreliable."""
        return [
            np.quantile(curves, [self.settings.gloom, 0.5], axis=0, weights=self.weights, method="inverted_cdf")
            for curves in (self.curves, self.curves * (1 - self.strays[:, None]))
        ]

    def _along(self, curve: Array, chance: Array, *, of_a_run: bool) -> Array:
        spared = 1 - self.flake * of_a_run
        return spared * np.clip(np.interp(ndtri(np.minimum(chance / spared, 1.0)), SCORES, curve), 0.0, 1.0)
