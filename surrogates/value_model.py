"""One hypothesis about an output: a kernel family, a warp of the output, and linear or log inputs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.kernels import Kernel
from shoalmap.surrogates.posterior import Latent, Posterior, Term
from shoalmap.surrogates.search import Peak, Prior, climb
from shoalmap.surrogates.warps import Warp, log_inputs, scale_of


@dataclass(frozen=True)
class Values:
    """An output at distinct points: the mean over each point's runs, and how many there were."""

    rows: Array
    means: Array
    counts: Array
    variances: Array
    """Of one run, as far as replicates show it. A nugget is learned on top."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Indices) -> Self:
        return type(self)(self.rows[chosen], self.means[chosen], self.counts[chosen], self.variances[chosen])


@dataclass(frozen=True)
class ValueForm:
    """What is settled before the hyperparameters are searched."""

    family: str
    warp: Warp
    origins: Array | None = None
    """Given when the inputs go on a log scale; see `log_inputs`."""
    log_odds: float = 0.0
    """Prior odds against the plainest form."""

    def prior(self, dimension: int) -> Prior:
        """Over the kernel's parameters, then the nugget, then a factor on the warp's width."""
        width = (1.0, 1.5 * (self.warp.kind == "asinh"))
        variances = Prior.log_normal((1.0, 2.5), (1.0, 0.0), (0.1, 2.5), (0.03, 2.5), (1e-5, 4.0), width)
        return Prior.join(Prior.length_scales(dimension, 0.5, 0.7, 0.7), variances)

    def fit(self, values: Values, start: Array | None, steps: int) -> "Peak[ValueModel]":
        return climb(partial(ValueModel, self, values), self.prior(values.rows.shape[1]), start, steps)


class ValueModel:
    """Gaussian process regression of the warped, standardised output."""

    def __init__(self, form: ValueForm, values: Values, logs: Array) -> None:
        self.form, self.values = form, values
        self.nugget = float(np.exp(logs[-2]))
        self.warp = replace(form.warp, width=form.warp.width * np.exp(logs[-1]))
        self._centre, self._scale, targets, self._noise, self._log_jacobian = self._standardise(self.warp)
        term = Term(Kernel.from_logs(form.family, logs[:-2]))
        precisions = values.counts / (self._noise + self.nugget)
        self.posterior = Posterior([term], self._inputs(values.rows), targets, precisions)

    @property
    def log_evidence(self) -> float:
        """The log density of the values in their own units, so that warps can be compared."""
        return self.posterior.log_evidence + self._log_jacobian

    def gradient(self) -> Array:
        by_noise = self.posterior.sensitivity.diagonal() / self.values.counts
        by_width = 0.0
        if self.warp.kind == "asinh":
            step = 1e-6
            *_, targets, noise, log_jacobian = self._standardise(replace(self.warp, width=self.warp.width * (1 + step)))
            change = by_noise @ (noise - self._noise) - self.posterior.weights @ (targets - self.posterior.means)
            by_width = (change + log_jacobian - self._log_jacobian) / step
        return np.append(self.posterior.gradient(self.posterior.terms[0]), [self.nugget * by_noise.sum(), by_width])

    def at(self, rows: Array) -> Latent:
        return self.posterior.at(self._inputs(rows))

    def to_latent(self, values: Array) -> Array:
        return (self.warp(values) - self._centre) / self._scale

    def to_output(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """The median and half the central 68% range in the output's units. Under a log, moments would run away."""
        low, median, high = (self.warp.inverse(self._centre + self._scale * (mean + side * sd)) for side in (-1, 0, 1))
        return median, (high - low) / 2

    def run_noise(self, latent: Latent, variances: Array) -> Array:
        """The latent variance of one more run, given that which replicates show in the output's units."""
        slope = self.warp.slope(self.to_output(latent.mean, latent.sd)[0]) / self._scale if variances.any() else 0.0
        return self.nugget + variances * slope**2

    def _inputs(self, rows: Array) -> Array:
        return rows if self.form.origins is None else log_inputs(rows, self.form.origins)

    def _standardise(self, warp: Warp) -> tuple[float, float, Array, Array, float]:
        warped = warp(self.values.means)
        centre = float(warped.mean())
        scale = scale_of(warped) if len(warped) > 1 else 1.0
        slope = warp.slope(self.values.means) / scale
        return centre, scale, (warped - centre) / scale, self.values.variances * slope**2, float(np.log(slope).sum())
