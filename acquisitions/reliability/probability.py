"""The probability that one design fails, with the models' doubt and that of the sampling."""

from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.reliability.importance import Mixture, Sample, design_points, resample, sampling_sd
from shoalmap.acquisitions.reliability.margins import PATHS, FailureModes, Margins, either
from shoalmap.acquisitions.results import FailureProbability
from shoalmap.study.space.distributions import FARTHEST
from shoalmap.study.space.inputs import Point
from shoalmap.surrogates.arrays import Array

REMOTE = 3.5
"""A failure that is this many deviations away is too unlikely to move a 95% interval."""


class Integral:
    """Over the scenarios of one design, which is a row of the unit cube."""

    def __init__(self, models: Models, modes: FailureModes, design: Array) -> None:
        self._models, self._modes, self.design, self._space = models, modes, design, models.problem.space
        self._settings = models.settings.reliability
        self._large_sample = self._settings.design_sample if models.problem.chosen else self._settings.large_sample

    def rows(self, scores: Array) -> Array:
        return self._space.drawn(self.design, scores)

    def margins(self, scores: Array) -> Margins:
        return self._modes.margins(self.rows(scores))

    @cached_property
    def mixture(self) -> Mixture:
        """Half is aimed at where the models expect failure, and half at where they think it possible."""
        random, dimension = self._models.random(10), len(self._space.scattered)
        starts = np.vstack([np.zeros(dimension), random.normal(0, 3 / np.sqrt(dimension), (5, dimension))])
        nearest = design_points(lambda scores: self.margins(scores).excess, starts)
        mixture = Mixture(starts[:0], np.empty(0)).with_centres(nearest)
        for _ in range(3):
            sample = mixture.sample(1024, random)
            margins = self.margins(sample.scores)
            masses = sample.weights * np.array([_without_remote(margins.failing()), _allowed(margins)])
            mass = (masses / (masses.sum(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
            if mass.any():
                mixture = mixture.moved(sample.scores, mass, random).with_centres(nearest)
        return mixture

    @cached_property
    def sampled(self) -> tuple[Sample, Margins]:
        return self._sample(self._settings.sample)

    @cached_property
    def rough(self) -> tuple[Array, Array, float]:
        """From the first sample: draws of the probability and of its crashing part, and their sampling deviation."""
        return self._draw(*self.sampled)

    @cached_property
    def draws(self) -> tuple[Array, Array]:
        """As `rough`, with the sampling's doubt in them. The sample is larger if that doubt would have counted."""
        failing, crashing, sd = self.rough
        if sd > np.ptp(np.quantile(failing, [0.16, 0.84])) / 8:
            failing, crashing, sd = self._draw(*self._sample(self._large_sample))
        errors = self._models.random(13).standard_normal(PATHS // 2)
        factor = np.exp(np.append(errors, -errors) * min(sd / (failing.mean() + 1e-300), 1.0))
        return np.minimum(failing * factor, 1.0), np.minimum(crashing * factor, 1.0)

    @cached_property
    def found(self) -> FailureProbability:
        failing, crashing = self.draws
        low, estimate, high = np.quantile(failing, [0.025, 0.5, 0.975]).tolist()
        crashes = 0.0 if self._models.data.ran.all() else min(float(np.median(crashing)), estimate)
        return FailureProbability(estimate, low, high, crashes, self._point(self.likeliest))

    @cached_property
    def likeliest(self) -> Array | None:
        """The failing scenario nearest the origin, which is the design point of reliability theory."""
        scores, margins = self.sampled[0].scores, self.sampled[1]
        if (self.margins(0 * scores[:1]).excess > 0).any():
            return 0 * scores[0]
        lengths, found = np.linalg.norm(scores, axis=1), []
        for mode, excess in enumerate(margins.excess):
            if (failing := np.flatnonzero((excess > 0) & (lengths < FARTHEST))).size:
                found.append(self._nearer(mode, scores[failing[lengths[failing].argmin()]], excess.std()))
        return min(found, key=lambda point: point @ point, default=None)

    def _nearer(self, mode: int, start: Array, scale: float) -> Array:
        def excess(scores: Array) -> Array:
            return self.margins(scores).excess[mode] / scale

        def slope(point: Array) -> Array:
            steps = 1e-2 * np.eye(len(point))
            ahead, behind = excess(point + np.array([steps, -steps]))
            return (ahead - behind) / 2e-2

        border = {"type": "ineq", "fun": lambda point: excess(point[None]), "jac": slope}
        point = minimize(lambda x: (x @ x, 2 * x), start, jac=True, constraints=border, options={"maxiter": 20}).x
        point *= 1.001
        return point if point @ point < start @ start and excess(point[None])[0] > 0 else start

    def _point(self, scores: Array | None) -> Point | None:
        return None if scores is None else self._space.decode(self.rows(scores[None]))[0]

    def _sample(self, count: int) -> tuple[Sample, Margins]:
        sample = self.mixture.sample(count, self._models.random(11, count))
        return sample, self.margins(sample.scores)

    def _draw(self, sample: Sample, margins: Margins) -> tuple[Array, Array, float]:
        """The whole sample integrates the models' best guess. Each draw corrects that at some doubtful nodes."""
        random, weights, guess = self._models.random(12), sample.weights, margins.each_failing()
        failing = either(guess)
        if weights @ failing > 0.5:
            weights = weights / weights.sum()
        doubt = np.sqrt(
            np.abs(margins.failing(REMOTE) - margins.failing(-REMOTE)) * ndtr(-np.abs(margins.z.max(0)) / 2)
        )
        densities = (doubt + 1e-9) * np.array(capped_weights(weights, margins)) + 1e-300
        density = (densities / densities.sum(axis=1, keepdims=True)).sum(axis=0)
        nodes, repeats = np.unique(resample(density, self._settings.path_nodes, random), return_counts=True)
        shares = weights[nodes] * repeats * density.sum() / (repeats.sum() * density[nodes])
        order = random.permutation(len(nodes))
        nodes, shares = nodes[order], shares[order]
        drawn, flakes = self._modes.draw(self.rows(sample.scores[nodes]), random)
        any_mode, first_mode = (
            flakes + (1 - flakes) * np.clip(weights @ best + (paths - best[nodes]) @ shares, 0.0, 1.0)
            for best, paths in ((failing, either(drawn)), (guess[0], drawn[0]))
        )
        return any_mode, first_mode * self._modes.crashes, float(sampling_sd(weights * failing))


def capped_weights(weights: Array, margins: Margins) -> list[Array]:
    """The weights, capped near the usual weight of an expected failure, and again near that of a possible one.

    Where failure is rare, a slight doubt about a likely scenario would otherwise outweigh everything else.
    """
    kinds = _without_remote(margins.failing()), _allowed(margins)
    return [np.minimum(weights, 4 * (weights**2 @ one + 1e-300) / (weights @ one + 1e-300)) for one in kinds]


def _allowed(margins: Margins) -> Array:
    """The probability that a run fails, with the models' doubt."""
    return _without_remote(either(ndtr(margins.z)))


def _without_remote(failing: Array) -> Array:
    """Drop chances too small to move a 95% interval. In likely scenarios they would outweigh a rare failure."""
    return np.where(failing > ndtr(-REMOTE), failing, 0.0)
