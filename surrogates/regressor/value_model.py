"""One hypothesis about an output: a kernel family, a warp of the output, and linear or log inputs."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np
from scipy.special import ndtr

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.kernels import expand
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.kernels.sparse import SparseKernel, sparse_prior
from shoalmap.surrogates.posterior import Latent, Posterior, Term
from shoalmap.surrogates.search import MapFit, Prior, fit_map
from shoalmap.surrogates.warps import Warp, log_inputs


@dataclass(frozen=True)
class Values:
    """An output at distinct points: the mean over each point's runs, and how many there were."""

    rows: Array
    means: Array
    counts: Array
    deviations: Array
    """Of one run, as far as replicates show it. A nugget is learned on top."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Indices) -> Self:
        return type(self)(self.rows[chosen], self.means[chosen], self.counts[chosen], self.deviations[chosen])


@dataclass(frozen=True)
class ValueForm:
    """What is settled before the hyperparameters are searched."""

    family: Family
    warp: Warp
    origins: Array | None = None
    """Given when the inputs go on a log scale; see `log_inputs`."""
    log_odds: float = 0.0
    """Prior odds against the plainest form."""
    noisy: bool = False
    """Whether a large nugget is expected. One search seldom finds both that mode and the exact one."""
    fine: bool = False
    """Whether short length scales are expected. A search that starts from long ones takes ripples for noise."""

    def features(self, rows: Array) -> Array:
        return expand(rows if self.origins is None else log_inputs(rows, self.origins))

    def fit(self, values: Values, start: MapFit[ValueModel] | None, steps: int) -> MapFit[ValueModel]:
        prior = _prior(values.rows.shape[1], self.family, self.warp.free_width, self.noisy, self.fine)
        return fit_map(
            partial(ValueModel, self, values, self.features(values.rows)),
            prior,
            start.position if start else None,
            steps,
        )


@cache
def _prior(dimension: int, family: Family, free_width: bool, noisy: bool, fine: bool) -> Prior:
    """Over the kernel's parameters, then the nugget, then a factor on the warp's width.

    A noisy output leans more on the trend, which averages noise over the whole space.
    """
    width = (1.0, 1.0 * free_width)
    if family.kind is SparseKernel:
        return Prior.join(sparse_prior(dimension, 1.0, 1.0, fine), Prior.log_normal((1e-7, 4.0), width))
    prior = Prior.join(
        Prior.length_scales(dimension, 0.05 if fine else 0.5, 0.7, 1.1),
        Prior.log_normal((2.0, 3.0), (1.0, 0.0)),
        Prior.trend(dimension, (0.1, 0.05, 0.02, 0.01) if noisy else (0.1, 0.01, 1e-4, 1e-5), 2.5),
        Prior.log_normal((0.02, 2.0) if noisy else (1e-6, 4.0), width),
    )
    return family.with_rotation(dimension, prior)


class ValueModel:
    """Gaussian process regression of the warped, standardised output."""

    misfit = 0.0
    """The latent variance by which it may miss a run that it was given. Unlike noise, more runs shrink it."""

    def __init__(self, form: ValueForm, values: Values, features: Array, logs: Array, caution: float = 1.0) -> None:
        self.form, self.data, self._logs, self._caution = form, values, logs, caution
        self.nugget = float(np.exp(logs[-2]))
        self.warp = replace(form.warp, width=form.warp.width * np.exp(logs[-1]))
        self._centre, self._scale, targets, self._noise, self._log_jacobian = self._standardise(self.warp)
        term = Term(form.family.kernel(values.rows.shape[1], logs[:-2]))
        precisions = values.counts / (self._noise + self.nugget)
        self.posterior = Posterior([term], features, targets, precisions)

    @property
    def log_evidence(self) -> float:
        """The log density of the values in their own units, so that warps can be compared."""
        return self.posterior.log_evidence + self._log_jacobian

    def gradient(self, sensitivity: Array | None = None) -> Array:
        simulated = sensitivity is not None
        sensitivity = self.posterior.sensitivity if sensitivity is None else sensitivity
        by_noise = sensitivity.diagonal() / self.data.counts
        by_width = 0.0
        if self.warp.free_width and not simulated:
            step = 1e-6
            *_, targets, noise, log_jacobian = self._standardise(replace(self.warp, width=self.warp.width * (1 + step)))
            change = by_noise @ (noise - self._noise) - self.posterior.weights @ (targets - self.posterior.means)
            by_width = (change + log_jacobian - self._log_jacobian) / step
        by_kernel = self.posterior.gradient(self.posterior.terms[0], sensitivity)
        return np.append(by_kernel, [self.nugget * by_noise.sum(), by_width])

    def for_prediction(self, values: Values, occam_cost: float) -> Self:
        """These hyperparameters with `values`, and deviations widened for how much was fitted to how few runs."""
        caution = 1 + (2 + occam_cost) / len(self.data)
        return type(self)(self.form, values, self.features(values.rows), self._logs, caution)

    def features(self, rows: Array) -> Array:
        return self.form.features(rows)

    def prior_mean(self, features: Array) -> Array:
        return np.zeros(len(features))

    def at(self, rows: Array) -> Latent:
        latent = self.posterior.at(self.features(rows))
        return latent._replace(mean=latent.mean + self.prior_mean(latent.features))

    def probability_within(self, rows: Array, lower: float, upper: float) -> Array:
        features = self.features(rows)
        levels = self.to_latent(np.array([[lower], [upper]])) - self.prior_mean(features)
        mean, sd = self.posterior.against(features, levels)
        return ndtr((levels[1] - mean) / sd) - ndtr((levels[0] - mean) / sd)

    def held_out(self) -> tuple[Array, Array]:
        """The latent mean and variance of each point's value, given the other points."""
        mean, variance = self.posterior.held_out()
        return mean + self.prior_mean(self.posterior.features), variance

    def usual_misses(self) -> Array:
        """How many deviations each value lies from its held-out mean, with no allowance for its being an outlier."""
        mean, variance = self.held_out()
        return (self.to_latent(self.data.means) - mean) / np.sqrt(variance)

    def noise_of(self, values: Values, nugget: float) -> Array:
        """The latent variance of each mean, with this nugget."""
        return (nugget + (values.deviations * self.latent_slope(values.means)) ** 2) / values.counts

    def to_latent(self, values: Array) -> Array:
        return (self.warp(values) - self._centre) / self._scale

    def latent_slope(self, values: Array) -> Array:
        return self.warp.slope(values) / self._scale

    def to_output(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """The median and half the central 68% range in the output's units. Under a log, moments would run away."""
        low, median, high = (self.warp.inverse(self._centre + self._scale * (mean + side * sd)) for side in (-1, 0, 1))
        return median, (high - low) / 2

    def run_noise(self, latent: Latent, deviations: Array) -> Array:
        """The latent variance of one more run, given the deviation that replicates show in the output's units."""
        slope = self.latent_slope(self.to_output(latent.mean, latent.sd)[0]) if deviations.any() else 0.0
        return self.nugget + (deviations * slope) ** 2

    def _standardise(self, warp: Warp) -> tuple[float, float, Array, Array, float]:
        warped = warp(self.data.means)
        centre = float(warped.sum()) / len(warped)
        warped -= centre
        scale = max(float(warped @ warped / len(warped)) ** 0.5, 1e-9) if len(warped) > 1 else 1.0
        scale *= self._caution
        slope = warp.slope(self.data.means) / scale
        return centre, scale, warped / scale, (self.data.deviations * slope) ** 2, float(np.log(slope).sum())
