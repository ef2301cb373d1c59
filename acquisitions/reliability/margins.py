"""The ways in which one run can fail, as the models see them: a crash, or either end of a limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit, log_ndtr, ndtr, ndtri_exp

from shoalmap.acquisitions.models import Models
from shoalmap.surrogates.arrays import Array, chunks, spread
from shoalmap.surrogates.conditions import Succeeds
from shoalmap.surrogates.posterior import Latent

PATHS = 400
"""Draws from the models' posterior, of which ten lie beyond each end of a 95% interval."""
_BASIS = 192
"""Draws are joint over this many rows. What those leave unexplained at the others is drawn independently."""


@dataclass(frozen=True)
class Margins:
    """The first axis is the mode of failure. All is in units of the models' latent functions."""

    excess: Array
    """How far past the border the mean over seeds is. Above 0 it fails."""
    sd: Array
    """The models' doubt of that."""
    noise: Array
    """The deviation between one run and another."""
    heavy: Array
    """The share of that noise's distribution that has heavy tails. See `chance_past`."""

    @property
    def parts(self) -> tuple[Array, ...]:
        return self.excess, self.sd, self.noise, self.heavy

    def at(self, index: Any) -> Self:
        return type(self)(*(part[:, index] for part in self.parts))

    def each_failing(self, doubt: Any = 0.0, shift: Any = 0.0) -> Array:
        """The share of runs that fail in each way, were every excess greater by `doubt` deviations and by `shift`."""
        return chance_past((self.excess + doubt * self.sd + shift) / self.noise, self.heavy)

    def failing(self, doubt: Any = 0.0, shift: Any = 0.0) -> Array:
        return either(self.each_failing(doubt, shift))

    @cached_property
    def z(self) -> Array:
        """The normal score of the probability that a run fails in each way, doubt and noise together."""
        return self.excess / np.hypot(self.sd, self.noise)


def chance_past(z: Array, heavy: Array) -> Array:
    """The chance of failing `z` deviations of noise past the border, if a share `heavy` of the noise is logistic.

    Both distributions have the same slope at the border, so a few hundred crashes cannot tell them apart. But a crash
    often follows from an extreme within a run, such as a gust, and extremes have heavier tails than a normal.
    """
    return ndtr(z) * (1 - heavy) + heavy * expit(np.sqrt(8 / np.pi) * z) if heavy.any() else ndtr(z)


def either(chances: Any) -> Array:
    """The probability of any of some independent events. Unlike one minus a product, it keeps small values' digits."""
    total = chances[0]
    for chance in chances[1:]:
        total = total + (1 - total) * chance
    return total


class FailureModes:
    def __init__(self, models: Models) -> None:
        self._models, self.settings = models, models.settings.reliability
        self.conditions = models.feasibility.conditions
        self.crashes = isinstance(self.conditions[0], Succeeds)
        """Whether crashes are modelled. If so, they are the first mode."""
        self._names: list[str | None] = [None] * self.crashes
        self._names += list(models.problem.limits)[: len(self.conditions) - self.crashes]
        self.modes = [
            (at, side, level)
            for at, name in enumerate(self._names)
            for side, level in zip((-1, 1), models.bounds[name] if name else (0.0, np.inf), strict=True)
            if np.isfinite(level)
        ]
        """For each: its condition, whether low (-1) or high (1) values fail, and from what level."""
        self._nothing_fails = bool(models.problem.objectives and not models.problem.limits and models.data.ran.all())
        """An optimum, like a study of limits, allows for crashes only once it has seen one."""

    @cached_property
    def flake(self) -> float:
        """The rate of crashes that strike anywhere, which `margins` leaves out: the median over the hypotheses."""
        if not self.crashes or self._nothing_fails:
            return 0.0
        rates = [model.flake for model in self._models.classifier.models_]
        return float(np.quantile(rates, 0.5, weights=self._models.classifier.weights_, method="inverted_cdf"))

    def margins(self, rows: Array) -> Margins:
        """Rows may have several leading axes."""
        pieces = [self._margins(part) for part in chunks(rows.reshape(-1, rows.shape[-1]))]
        return Margins(*np.concatenate(pieces, axis=-1).reshape(4, len(self.modes), *rows.shape[:-1]))

    def draw(self, rows: Array, random: Generator, only_crashes: bool = False) -> tuple[Array, Array]:
        """Posterior draws of the share of runs that fail in each way (modes, draws, rows), and of `flake`."""
        failing, flakes = np.zeros((len(self.modes), PATHS, len(rows))), np.zeros(PATHS)
        for at, name in enumerate([] if self._nothing_fails else self._names[: self.crashes if only_crashes else None]):
            surrogate = self._surrogate(name)
            for model, paths in zip(surrogate.models_, allot(surrogate.weights_, random), strict=True):
                latent = model.at(rows)
                if name is None and model.form.chance == "none":
                    values = self._agreeing_draws(model, rows, len(paths), random)
                else:
                    values = latent.mean + deviations(model, latent, len(paths), random)
                error = self.noise_doubt(name, model) * random.standard_normal((len(paths), 1))
                noise = np.sqrt(self._noise(name, model, latent, self._run_deviation(name, rows))) * np.exp(error)
                heavy = _crashes_by_seed(name, model) * random.random((len(paths), 1))
                for mode, (condition, side, level) in enumerate(self.modes):
                    if condition == at:
                        z = side * (values - _latent_level(name, model, level)) / noise
                        failing[mode, paths] = chance_past(z, heavy)
                if name is None:
                    seen = model.flake * len(self._models.data) + 3
                    flakes[paths] = np.minimum(model.flake * random.gamma(seen, 1 / seen, len(paths)), 1.0)
        return failing, flakes

    def noise_doubt(self, name: str | None, model: Any) -> float:
        """The deviation of the log of the noise's size, which is an estimate too.

        Labels alone do not fix the latent's scale, so its doubt already covers this. A warning sign does fix it.
        """
        data = self._models.data
        if name:
            return 1 / np.sqrt(len(data.pooled) + 10)
        return 1 / np.sqrt(min(data.ran.sum(), (~data.ran).sum()) + 10) if model.form.sign else 0.0

    def _agreeing_draws(self, model: Any, rows: Array, count: int, random: Generator) -> Array:
        """Draws of a latent that decides crashes exactly, without those that contradict a run it is sure about.

        Its posterior is only approximately normal. The normal's tail lets runs crash where they were seen to succeed.
        """
        runs = self._models.data.pooled
        seen, sides = model.at(runs.rows), np.where(runs.ran, 1.0, -1.0)
        sure = np.flatnonzero(sides * seen.mean > 2 * seen.sd)
        sure = sure[spread(len(sure), _BASIS // 3)]
        latent = model.at(np.vstack([runs.rows[sure], rows]))
        at_runs, at_rows = np.hsplit(latent.mean + deviations(model, latent, 2 * count, random), [len(sure)])
        return at_rows[np.argsort((at_runs * sides[sure] < 0).sum(axis=1), kind="stable")[:count]]

    def _margins(self, rows: Array) -> Array:
        if self._nothing_fails:
            return np.tile([[[-1.0]], [[1e-6]], [[1e-6]], [[0.0]]], len(rows))
        margins = np.zeros((4, len(self.modes), len(rows)))
        for at, name in enumerate(self._names):
            surrogate, scatter = self._surrogate(name), self._run_deviation(name, rows)
            pairs, weights = [(model, model.at(rows)) for model in surrogate.models_], surrogate.weights_
            variances = np.array([latent.sd**2 for _, latent in pairs])
            noises = np.array([self._noise(name, model, latent, scatter) for model, latent in pairs])
            variance, noise = weights @ variances, weights @ noises
            for mode, (condition, side, level) in enumerate(self.modes):
                if condition == at:
                    own = [side * (latent.mean - _latent_level(name, model, level)) for model, latent in pairs]
                    z = _mixed(np.clip(own / np.sqrt(variances + noises), -1e7, 1e7), weights)
                    margins[:3, mode] = z * np.sqrt(variance + noise), np.sqrt(variance), np.sqrt(noise)
                    margins[3, mode] = weights @ [_crashes_by_seed(name, model) for model, _ in pairs] / 2
        return margins

    def _surrogate(self, name: str | None) -> Any:
        return self._models.regressor(name) if name else self._models.classifier

    def _run_deviation(self, name: str | None, rows: Array) -> Array:
        return self._models.regressor(name).run_deviation(rows) if name else np.zeros(len(rows))

    @staticmethod
    def _noise(name: str | None, model: Any, latent: Latent, scatter: Array) -> Array:
        return np.broadcast_to(model.run_noise(latent, scatter) if name else model.noise, scatter.shape)


def allot(weights: Array, random: Generator) -> Sequence[Any]:
    """Share out the draws among hypotheses by their weights."""
    return np.split(random.permutation(PATHS), np.rint(weights.cumsum()[:-1] * PATHS).astype(int))


def deviations(model: Any, latent: Latent, count: int, random: Generator) -> Array:
    """Joint draws of a latent function about its posterior mean, in opposite pairs."""
    basis = Latent(latent.features[:_BASIS], *(part[..., :_BASIS] for part in latent[1:]))
    correlation = model.posterior.covariance(basis, latent) / np.outer(basis.sd, latent.sd)
    sizes, axes = np.linalg.eigh(correlation[:, :_BASIS])
    kept = sizes > max(1e-4, -10 * sizes.min())
    loadings = (axes[:, kept] / np.sqrt(sizes[kept])).T @ correlation
    explained = np.square(loadings).sum(axis=0)
    half = (count + 1) // 2
    draws = random.standard_normal((half, len(loadings))) @ (loadings / np.sqrt(np.maximum(explained, 1)))
    draws += random.standard_normal(draws.shape) * np.sqrt(np.maximum(1 - explained, 0))
    return np.vstack([draws, -draws])[:count] * latent.sd


def _crashes_by_seed(name: str | None, model: Any) -> bool:
    return name is None and model.form.chance == "border"


def _latent_level(name: str | None, model: Any, level: float) -> float:
    return float(model.to_latent(np.array([level]))[0]) if name else level


def _mixed(z: Array, weights: Array) -> Array:
    """The normal score of the weighted mean of Phi(z), worked out in the smaller tail so that it never saturates."""
    if len(z) == 1:
        return z[0]
    side = np.where(weights @ (z > 0) > 0.5, -1.0, 1.0)
    logs = log_ndtr(side * z)
    largest = logs.max(axis=0)
    return side * ndtri_exp(largest + np.log(weights @ np.exp(np.maximum(logs - largest, -50))))
