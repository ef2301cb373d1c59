"""Outcomes imagined for runs that are still out, so that the next point goes where they will not help."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.conditions import CERTAIN, Belief
from shoalmap.surrogates.normal import probit_moments


@dataclass(frozen=True)
class Fantasy:
    """One condition's standardised latent after imagined runs, each a rank-one update with matched moments."""

    whitener: Array = field(default_factory=lambda: np.empty((0, 0)))
    """Turns correlations with the imagined points into loadings on independent unit surprises."""
    surprises: Array = field(default_factory=lambda: np.empty(0))

    def update(self, belief: Belief, correlations: Array) -> tuple[Belief, Array, Array]:
        """The belief standardised anew, with its loadings and what is left of its deviation."""
        loadings = self.whitener @ correlations
        mean, variance = self.surprises @ loadings, np.maximum(1 - (loadings**2).sum(axis=0), 1e-6)
        sd = np.sqrt(variance)
        lower, upper = (
            None if bound is None else np.clip((bound - mean) / sd, -CERTAIN, CERTAIN)
            for bound in (belief.lower, belief.upper)
        )
        label = belief.label
        if label:
            label = replace(label, threshold=(label.threshold - mean) / sd, noise=label.noise / variance)
        value_noise = None if belief.value_noise is None else belief.value_noise / variance
        return Belief(lower, upper, belief.spread * sd, value_noise, label), loadings, sd

    def after(
        self, belief: Belief, correlations: Array, survived: bool, luck: Array, replicates: int
    ) -> tuple[Self, bool]:
        """Imagine a run at the one point of `belief`, from two uniform numbers. Also say whether it survived."""
        belief, loadings, sd = self.update(belief, correlations)
        mean, variance = 0.0, 1.0
        if belief.label:
            total = np.sqrt(1 + belief.label.noise[0] / replicates)
            z = float(np.clip(-belief.label.threshold[0] / total, -CERTAIN, CERTAIN))
            survived = bool(luck[0] < ndtr(z))
            side = 1 if survived else -1
            shift, narrowing = probit_moments(np.array(side * z), log_ndtr(side * z))
            mean, variance = float(side * shift / total), float(1 - narrowing / total**2)
        if survived and belief.value_noise is not None:
            explained = variance**2 / (variance + belief.value_noise[0])
            mean, variance = mean + np.sqrt(explained) * ndtri(luck[1]), variance - explained
        root = np.sqrt(max(1 - variance, 1e-12))
        whitener = np.pad(self.whitener, (0, 1))
        whitener[-1] = root / sd[0] * np.append(-loadings[:, 0] @ self.whitener, 1.0)
        return type(self)(whitener, np.append(self.surprises, mean / root)), survived

    def as_expected(self, correlations: Array, noise: float) -> Self:
        """Imagine that a run shows just the value that is expected of it, with noise of this variance."""
        belief = Belief(None, None, np.ones(1), np.array([noise]))
        return self.after(belief, correlations, True, np.full(2, 0.5), 1)[0]
