"""Outcomes imagined for runs that are still out, so that the next point goes where they will not help."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.conditions import CERTAIN, Belief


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
            sign = 1 if survived else -1
            hazard = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi) / ndtr(sign * z)
            mean, variance = sign * hazard / total, 1 - hazard * (hazard + sign * z) / total**2
        if survived and belief.value_noise is not None:
            explained = variance**2 / (variance + belief.value_noise[0])
            mean, variance = mean + np.sqrt(explained) * ndtri(luck[1]), variance - explained
        root = np.sqrt(max(1 - variance, 1e-12))
        whitener = np.pad(self.whitener, (0, 1))
        whitener[-1] = root / sd[0] * np.append(-loadings[:, 0] @ self.whitener, 1.0)
        return type(self)(whitener, np.append(self.surprises, mean / root)), survived
