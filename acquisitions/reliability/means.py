"""The mean of an output over the scenarios of one design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri, roots_hermitenorm
from scipy.stats import qmc

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.reliability.importance import sampling_sd
from shoalmap.acquisitions.reliability.margins import PATHS, FailureModes, allot, deviations
from shoalmap.acquisitions.results import Mean
from shoalmap.surrogates.arrays import Array, chunks
from shoalmap.surrogates.posterior import Latent

_SAMPLE, _NODES = 4096, 512
_NOISE_SCORES, _NOISE_WEIGHTS = roots_hermitenorm(5)
_SKEW_PRIOR = 0.5  # The deviation of `_skew` about 1, before any run is seen.


def plain_scores(models: Models, count: int) -> Array:
    """Scenarios of equal weight. Without a distribution or a tolerance there is just one."""
    if not (dimension := len(models.problem.space.scattered)):
        return np.empty((1, 0))
    return ndtri(qmc.Sobol(dimension, rng=models.random(14)).random(count).clip(1e-12, 1 - 1e-12))


def mean_over_seeds(models: Models, name: str, rows: Array) -> Array:
    """Two rows: an output's mean over seeds, and its deviation. For a skewed output the mean is not the median."""
    regressor, pieces = models.regressor(name), []
    for part in chunks(rows):
        pairs = [(model, model.at(part)) for model in regressor.models_]
        means = np.array(
            [_unwarped(model, at.mean, _noise(models, name, model, at, part), _skew(model)[0]) for model, at in pairs]
        )
        sds = np.array([model.to_output(at.mean, at.sd)[1] for model, at in pairs])
        mean = regressor.weights_ @ means
        pieces.append([mean, np.hypot.reduce(np.sqrt(regressor.weights_)[:, None] * np.hypot(sds, means - mean))])
    return np.hstack(pieces)


@dataclass(frozen=True)
class Average:
    """Of one output at one design, among the runs that finish."""

    models: Models
    modes: FailureModes
    name: str
    design: Array

    def at(self, rows: Array) -> tuple[Array, Array]:
        """The output's mean over seeds, and the probability that a run finishes."""
        finishing = np.ones(len(rows)) if self.models.data.ran.all() else self.models.success(rows)[0]
        return mean_over_seeds(self.models, self.name, rows)[0], finishing

    @cached_property
    def guess(self) -> tuple[float, float]:
        """The models' best guess of the average, and the deviation that sampling leaves in it."""
        _, values, finishing = self._sample
        mean = float(_shares(finishing) @ values)
        return mean, float(sampling_sd(_shares(finishing) * (values - mean)))

    @cached_property
    def found(self) -> Mean:
        """Each posterior draw corrects the best guess on a part of the sample."""
        models, random, regressor = self.models, self.models.random(15), self.models.regressor(self.name)
        nodes, values, finishing = (part[:_NODES] for part in self._sample)
        outputs, drawn_finishing = np.ones((2, PATHS, len(nodes)))
        if not models.data.ran.all():
            drawn_finishing -= self.modes.draw(nodes, random, only_crashes=True)[0][0]
        for model, paths in zip(regressor.models_, allot(regressor.weights_, random), strict=True):
            latent = model.at(nodes)
            drawn = latent.mean + deviations(model, latent, len(paths), random)
            (skew, skew_doubt), errors = _skew(model), random.standard_normal((2, len(paths), 1))
            noise = _noise(models, self.name, model, latent, nodes)
            noise = noise * np.exp(self.modes.noise_doubt(self.name, model) * errors[0])
            outputs[paths] = _unwarped(model, drawn, noise, skew * np.exp(skew_doubt * errors[1]))
        mean, sd = self.guess
        corrections = (outputs * _shares(drawn_finishing)).sum(axis=1) - _shares(finishing) @ values
        draws = mean + corrections + sd * random.standard_normal(PATHS)
        low, estimate, high = np.quantile(draws, [0.025, 0.5, 0.975]).tolist()
        return Mean(estimate, low, high)

    @cached_property
    def _sample(self) -> tuple[Array, Array, Array]:
        rows = self.models.problem.space.drawn(self.design, plain_scores(self.models, _SAMPLE))
        return rows, *self.at(rows)


def _noise(models: Models, name: str, model: Any, latent: Latent, rows: Array) -> Array:
    """The latent deviation of a point's average over its replicates, which is what the model was fitted to."""
    return np.sqrt(model.run_noise(latent, models.regressor(name).run_deviation(rows)) / models.problem.replicates)


def _unwarped(model: Any, latent: Array, noise: Array, skew: Array | float = 1.0) -> Array:
    """The mean, in the output's units, of a latent value plus normal noise. By Gauss-Hermite quadrature.

    Its distance from the median is multiplied by `skew`.
    """
    values = [model.to_output(latent + score * noise, np.zeros(1))[0] for score in _NOISE_SCORES]
    median = values[len(values) // 2]
    return median + skew * (np.average(values, axis=0, weights=_NOISE_WEIGHTS) - median)


def _skew(model: Any) -> tuple[float, float]:
    """How far runs lie beyond their medians, over how far normal noise would put them. And the doubt of its log.

    Under a log, a mean rests on the upper tail of the noise, which is seldom normal. So the held-out runs correct it.
    """
    latent, variance = model.held_out()
    noisy = variance * model.posterior.precisions < 2
    latent, sd, values = latent[noisy], np.sqrt(variance[noisy]), model.data.means[noisy]
    median = model.to_output(latent, sd)[0]
    expected, seen = _unwarped(model, latent, sd) - median, values - median
    if model.warp.kind == "none" or len(values) < 10 or not (total := np.abs(expected).sum()):
        return 1.0, 0.0
    ratio = np.sign(expected) @ seen / total
    error = np.hypot.reduce(seen - ratio * expected) / total
    trust = _SKEW_PRIOR**2 / (_SKEW_PRIOR**2 + error**2)
    skew = max(1 + trust * (ratio - 1), _SKEW_PRIOR / 4)
    return float(skew), float(min(np.sqrt(trust) * error / skew, _SKEW_PRIOR))


def _shares(chances: Array) -> Array:
    return (chances + 1e-12) / (chances + 1e-12).sum(axis=-1, keepdims=True)
