"""The hypothesis that an output is a small neural network plus a Gaussian process, for cliffs, kinks and outliers.

The weights are searched by Levenberg-Marquardt, in the space of the runs. Linearised about them, the network is a
Gaussian process too (Laplace's approximation), so it is conditioned and looked ahead on like any other.
"""

from dataclasses import dataclass, replace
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
FAR_SLACK = 0.4
"""A value may be missed by this many residual deviations more, for each of its own that it lies from a limit."""
RETUNE_EVERY = 5


@dataclass(frozen=True)
class NetworkFit:
    """A network for the warped, standardised values of the Gaussian process `like`, whose noise it shares."""

    like: ValueModel
    levels: Array
    network: Network
    residual_variance: float = 0.05

    def trained(self, values: Values, steps: int) -> Self:
        inputs, targets = self.inputs(values.rows), self.like.to_latent(values.means)
        shape = self.kernel(1.0).residual(self.like.features(values.rows)) + np.diag(self.slack(values))
        noise = np.diag(self.like.noise_of(values))
        at, variance, damping = self.network.at(inputs), self.residual_variance, 3.0
        for step in range(steps):
            if step % RETUNE_EVERY == RETUNE_EVERY - 1:
                network, variance = _retune(at, targets, variance, shape, noise)
                at = network.at(inputs)
            at, damping = _descend(at, inputs, targets, variance * shape + noise, damping)
        return replace(self, network=at.network, residual_variance=variance)

    def inputs(self, rows: Array) -> Array:
        """With unit variance, and on a log scale if `like` has them so."""
        return self.like.features(rows)[:, 1 : 1 + rows.shape[1]]

    def kernel(self, variance: float) -> NetworkKernel:
        dimension = len(self.network.relevance)
        return NetworkKernel(MATERN, np.full(dimension, LENGTH_SCALE * np.sqrt(dimension / 2)), variance, np.empty(0))

    def slack(self, values: Values) -> Array:
        """Each value's own variance, as a share of the residual's. It keeps far values from bending the border."""
        distances = np.abs(self.like.to_latent(values.means)[:, None] - self.like.to_latent(self.levels))
        return ROUGHNESS + (FAR_SLACK * distances.min(axis=1)) ** 2


class NetworkModel(ValueModel):
    """A fitted network, linearised and conditioned on `values`."""

    def __init__(self, fit: NetworkFit, values: Values) -> None:
        like, variance = fit.like, fit.residual_variance
        self.form, self.data, self.warp, self._fit = like.form, values, like.warp, fit
        self._centre, self._scale, self.nugget = like._centre, like._scale, like.nugget
        self.misfit = ROUGHNESS * variance
        features = self.features(values.rows)
        targets = self.to_latent(values.means) - self.prior_mean(features)
        precisions = 1 / (like.noise_of(values) + variance * fit.slack(values))
        self.posterior = Posterior([Term(fit.kernel(variance))], features, targets, precisions)

    def features(self, rows: Array) -> Array:
        inputs = self._fit.inputs(rows)
        return self._fit.network.at(inputs).features(inputs)

    def prior_mean(self, features: Array) -> Array:
        return features[:, 0]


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


def _retune(at: Linearised, targets: Array, variance: float, shape: Array, noise: Array) -> tuple[Network, float]:
    """MacKay's fixed-point step toward the inputs' relevance and the residual variance of greatest evidence."""
    inverse = np.linalg.inv(at.covariance + variance * shape + noise)
    pulled = np.linalg.solve(variance * shape + noise, targets - at.values)
    wanted = variance * (pulled @ shape @ pulled) / np.vdot(inverse, shape)
    first, *rest = at.network.weights
    fed, relevance = at.fed[0][:, :-1], at.network.relevance
    determined = np.einsum("ij,ij->j", fed, (inverse * (at.pulls[0] @ at.pulls[0].T)) @ fed)
    # One imagined weight of the prior's size keeps an input from being switched off for good.
    change = np.sqrt((np.square(first[:-1]).sum(axis=1) + relevance**-2) / (np.maximum(determined, 0) + 1))
    network = Network([first / np.append(change, 1)[:, None], *rest], relevance * change)
    return network, float(np.clip(wanted, max(variance / 5, 1e-7), 1.0))
