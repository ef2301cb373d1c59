"""The hypothesis that an output is a small network plus a Gaussian process, for cliffs, kinks and outliers.

The weights are searched by Levenberg-Marquardt, in the space of the runs. Linearised about them, the network is a
Gaussian process too (Laplace's approximation), so it is conditioned and looked ahead on like any other.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.kernels import MATERN
from shoalmap.surrogates.kernels.network import Linearised, Network, NetworkKernel
from shoalmap.surrogates.posterior import Posterior, Term
from shoalmap.surrogates.regressor.value_model import ValueModel, Values

LENGTH_SCALE = 0.4
"""Of the residual process, in two dimensions. It grows with the cube's diagonal."""
ROUGHNESS = 0.01
"""The share of the residual that is independent from run to run."""
FREEDOM = 2.0
"""That part follows Student's t with these degrees of freedom, so that an outlier does not bend the network."""
LINEAR_SHARE = 0.4
"""The share of a linearised network's variance that is kept. A tangent overshoots, most of all beside a cliff."""
FIRST_NUGGET = 1e-4
RETUNE_EVERY = 4


@dataclass(frozen=True)
class NetworkFit:
    """A network for the warped, standardised values of the Gaussian process `like`."""

    like: ValueModel
    levels: Array
    network: Network
    far_slack: float
    """A value may be missed by this many residual deviations more, for each of its own that it lies from a limit."""
    rotation: Array
    """The axes of the residual process. Their mean square length is 1."""
    nugget: float
    """Its own, since what a process takes for noise is often a cliff that the process cannot follow."""
    residual_variance: float = 0.05
    outlying: dict[bytes, float] = field(default_factory=dict)
    """For each row that it was trained on, the factor on that value's own variance."""

    @classmethod
    def untrained(cls, like: ValueModel, levels: Array, network: Network, far_slack: float, stretch: float) -> Self:
        """With a `stretch` of 1, the residual process is short along the axes where `like` is. With 0 it is round."""
        directions, lengths, _ = np.linalg.svd(like.posterior.terms[0].kernel.axes)
        rotation = directions * lengths**stretch / np.sqrt(np.mean(lengths ** (2 * stretch)))
        return cls(like, levels, network, far_slack, rotation, min(like.nugget, FIRST_NUGGET))

    def trained(self, values: Values, steps: int) -> Self:
        inputs, targets = self.inputs(values.rows), self.like.to_latent(values.means)
        smooth = self.kernel(1.0).residual(self.like.features(values.rows))
        fit, at, damping = self, self.network.at(inputs), 3.0
        errors = fit._errors(values, smooth)
        for step in range(steps):
            if step % RETUNE_EVERY == RETUNE_EVERY - 1:
                fit = fit._retuned(at, values, smooth)
                at, errors = fit.network.at(inputs), fit._errors(values, smooth)
            at, damping = _descend(at, inputs, targets, errors, damping)
        return replace(fit, network=at.network)

    def inputs(self, rows: Array) -> Array:
        """With unit variance, and on a log scale if `like` has them so."""
        return self.like.features(rows)[:, 1 : 1 + rows.shape[1]]

    def kernel(self, variance: float, weight_variance: float = 1.0) -> NetworkKernel:
        dimension = len(self.rotation)
        scales = np.full(dimension, LENGTH_SCALE * np.sqrt(dimension / 2))
        return NetworkKernel(MATERN, scales, variance, np.empty(0), self.rotation, self.network, weight_variance)

    def slack(self, values: Values) -> Array:
        """Each value's own variance, as a share of the residual's."""
        return self.usual_slack(self.like.to_latent(values.means)) * [
            self.outlying.get(row.tobytes(), 1.0) for row in values.rows
        ]

    def usual_slack(self, latent: Array) -> Array:
        """It grows away from the limits, which keeps far values from bending the border."""
        distances = np.abs(latent[:, None] - self.like.to_latent(self.levels))
        return ROUGHNESS + (self.far_slack * distances.min(axis=1)) ** 2

    def _errors(self, values: Values, smooth: Array) -> Array:
        """The covariance of what the network misses. `smooth` is the residual process's correlation."""
        noise = self.like.noise_of(values, self.nugget)
        return self.residual_variance * smooth + np.diag(self.residual_variance * self.slack(values) + noise)

    def _retuned(self, at: Linearised, values: Values, smooth: Array) -> Self:
        """MacKay's fixed-point step toward the variances, and the inputs' relevance, of greatest evidence."""
        errors, slack, variance = self._errors(values, smooth), self.slack(values), self.residual_variance
        inverse = np.asarray(np.linalg.inv(at.covariance + errors), float)
        targets = self.like.to_latent(values.means)
        pulled = np.linalg.solve(errors, targets - at.values)

        def change(shape: Array) -> float:
            return float(np.clip(pulled @ shape @ pulled / np.vdot(inverse, shape), 0.2, 5.0))

        # The expected square of each value's own part of the residual, over the residual's variance.
        missed = variance * (slack * pulled) ** 2 + slack * np.clip(1 - variance * slack * inverse.diagonal(), 0, 1)
        factors = (FREEDOM + missed / self.usual_slack(targets)) / (FREEDOM + 1)
        return replace(
            self,
            network=at.network.rescaled(at, inverse),
            residual_variance=float(np.clip(variance * change(smooth + np.diag(slack)), 1e-7, 1.0)),
            nugget=min(self.nugget * change(np.diag(1 / values.counts)), self.like.nugget),
            outlying={row.tobytes(): factor for row, factor in zip(values.rows, factors, strict=True)},
        )


class NetworkModel(ValueModel):
    """A fitted network, linearised and conditioned on `values`."""

    def __init__(self, fit: NetworkFit, values: Values) -> None:
        like, variance = fit.like, LINEAR_SHARE * fit.residual_variance
        self.form, self.data, self.warp, self._fit = like.form, values, like.warp, fit
        self._centre, self._scale, self.nugget = like._centre, like._scale, fit.nugget
        self.misfit = ROUGHNESS * variance
        features = self.features(values.rows)
        targets = self.to_latent(values.means) - self.prior_mean(features)
        precisions = 1 / (like.noise_of(values, fit.nugget) + variance * fit.slack(values))
        self.posterior = Posterior([Term(fit.kernel(variance, LINEAR_SHARE))], features, targets, precisions)

    def features(self, rows: Array) -> Array:
        inputs = self._fit.inputs(rows)
        return self._fit.network.at(inputs).features(inputs)

    def prior_mean(self, features: Array) -> Array:
        return features[:, 0]

    def usual_misses(self) -> Array:
        mean, variance = self.held_out()
        # By the value's own distance from the limit, a wild value would excuse itself.
        own = self._fit.residual_variance * self._fit.usual_slack(mean) + self.noise_of(self.data, self.nugget)
        doubt = np.maximum(variance - 1 / self.posterior.precisions, 0.0)
        return (self.to_latent(self.data.means) - mean) / np.sqrt(doubt + own)


def _descend(at: Linearised, inputs: Array, targets: Array, errors: Array, damping: float) -> tuple[Linearised, float]:
    """One step toward the most probable weights, given the covariance of the `errors`, and the next damping."""
    factor = lapack.dpotrf(errors, lower=True)[0]

    def cost(there: Linearised) -> float:
        missed = targets - there.values
        return missed @ lapack.dpotrs(factor, missed, lower=True)[0] + there.network.size

    before = cost(at)
    for _ in range(6):
        share = 1 / (1 + damping)
        pulled = lapack.dposv(share * at.covariance + errors, targets - at.values + share * at.along_weights)[1]
        layers = zip(at.fed, at.pulls, at.network.weights, strict=True)
        weights = [layer + share * (fed.T @ (pull * pulled[:, None]) - layer) for fed, pull, layer in layers]
        there = replace(at.network, weights=weights).at(inputs)
        if cost(there) < before:
            return there, damping / 2.5
        damping = min(4 * damping + 0.1, 1e9)
    return at, damping
