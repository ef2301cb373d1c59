"""How often runs really succeed where the crash model gives some chance, learned from its forecasts.

The chance is read as a normal score z. A candidate curve turns z into a rate of success: it has a scale, normal or
heavy tails, and a rate of stray crashes that strike anywhere. The curves are weighed by how well they explain outcomes.
"""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class CrashOdds:
    curves: Array
    """One row for each candidate: its rate of success at each of `SCORES`, stray crashes apart."""
    strays: Array
    weights: Array
    settings: CalibrationSettings

    @classmethod
    def before_evidence(cls, settings: CalibrationSettings) -> Self:
        scale, heavy, stray = np.array(list(product(SCALES, (False, True), (0.0, *STRAY_RATES)))).T
        scores = SCORES / scale[:, None]
        curves = np.where(heavy[:, None], stdtr(1, scores), ndtr(scores))
        curves = (curves - curves[:, :1]) / (curves[:, -1:] - curves[:, :1])
        weights = np.exp(-0.5 * (np.log(scale) / settings.scale_spread) ** 2)
        weights *= np.where(heavy, settings.heavy_tails, 1 - settings.heavy_tails)
        weights *= np.where(stray, settings.strays / len(STRAY_RATES), 1 - settings.strays)
        return cls(curves, stray, weights / weights.sum(), settings)

    def after(self, forecast: Array, ran: Mask, explained: Mask, worth: float) -> Self:
        """Given outcomes that had these chances of success, each counting as `worth` of an independent run.

        A crash that has since been `explained`, as part of a region of them, was no stray.
        """
        rates = np.array([_along(curve, forecast) for curve in self.curves])
        rates = (rates * (1 - np.outer(self.strays, ~explained))).clip(1e-4, 1 - 1e-4)
        evidence = worth * np.log(np.where(ran, rates, 1 - rates)).sum(axis=1)
        weights = softmax(np.log(self.weights + 1e-300) + evidence)
        return type(self)(self.curves, self.strays, weights, self.settings)

    @property
    def stray_rate(self) -> float:
        return float(self.weights @ self.strays)

    def expected(self, chance: Array, *, of_a_run: bool) -> Array:
        """Stray crashes fell single runs, but are too few to make a point unreliable."""
        return _along(self.weights @ (self._run_curves if of_a_run else self.curves), chance)

    def at_least(self, chance: Array, *, of_a_run: bool) -> Array:
        """A rate that all but the gloomiest curves reach."""
        curves = self._run_curves if of_a_run else self.curves
        lowest = np.quantile(curves, self.settings.gloom, axis=0, weights=self.weights, method="inverted_cdf")
        return _along(lowest, chance)

    @property
    def _run_curves(self) -> Array:
        return self.curves * (1 - self.strays[:, None])


def _along(curve: Array, chance: Array) -> Array:
    return np.clip(np.interp(ndtri(chance), SCORES, curve), 0.0, 1.0)
