"""A Gaussian process given Gaussian sites. Regression and expectation propagation both end here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.kernels import Kernel, Parts

JITTER = 1e-11
"""The least noise, as a share of the prior variance. It keeps every matrix positive definite."""


@dataclass(frozen=True, eq=False)
class Term:
    """One of the independent processes whose sum is the latent function. Sites before `first` do not see it."""

    kernel: Kernel
    first: int = 0


class Latent(NamedTuple):
    """The posterior at some rows."""

    features: Array
    mean: Array
    sd: Array
    prior_sd: Array
    explained: Array
    """One column for each row. Inner products of columns are what the data took from the prior covariance."""


def prior_covariance(terms: Sequence[Term], features: Array) -> Array:
    """The covariance of what the sites at `features` see."""
    covariance = terms[0].kernel(features, features)
    for term in terms[1:]:
        covariance[term.first :, term.first :] += term.kernel(features[term.first :], features[term.first :])
    covariance.flat[:: len(features) + 1] *= 1 + JITTER
    return covariance


def factorise(covariance: Array, root_precisions: Array) -> Array:
    """The lower Cholesky factor of I + S K S, which stays well behaved when a site says nothing or everything."""
    # A search may try extreme hyperparameters, at which rounding outgrows the jitter. More of it is then needed.
    for inflation in (0.0, 1e-9, 1e-6, 1e-3, 1.0):
        scaled = covariance * root_precisions
        scaled *= root_precisions[:, None]
        scaled.flat[:: len(scaled) + 1] = (1 + inflation) * (1 + scaled.diagonal())
        factor, failed = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("the covariance is not positive definite")


def _left(prior: Array, explained: Array) -> Array:
    """The deviation that is left of a prior variance."""
    return np.sqrt(np.maximum(prior - np.einsum("ij,ij->j", explained, explained), 0.0) + JITTER * prior)


class Posterior:
    """The latent function, after site i has seen `means[i]` at `features[i]` with variance `1 / precisions[i]`."""

    def __init__(
        self, terms: Sequence[Term], features: Array, means: Array, precisions: Array, covariance: Array | None = None
    ) -> None:
        self.terms, self.features, self.means, self.precisions = terms, features, means, precisions
        roots = np.sqrt(precisions)
        factor = factorise(prior_covariance(terms, features) if covariance is None else covariance, roots)
        self._log_determinant = 2 * np.log(factor.diagonal() / roots).sum()
        self._whitener = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self._whitener *= roots
        self._whitened_means = self._whitener @ means
        self.weights = self._whitened_means @ self._whitener
        """(K + noise)^-1 means."""
        self._parts: dict[Term, Parts] = {}

    @property
    def log_evidence(self) -> float:
        """The log density of the site means."""
        misfit = self._whitened_means @ self._whitened_means
        return float(-0.5 * (misfit + self._log_determinant + len(self.features) * np.log(2 * np.pi)))

    @cached_property
    def sensitivity(self) -> Array:
        """The derivative of the log evidence in each entry of K + noise."""
        return 0.5 * (np.outer(self.weights, self.weights) - self._whitener.T @ self._whitener)

    def gradient(self, term: Term, sensitivity: Array) -> Array:
        """A derivative in the entries of K + noise, as a gradient in the log parameters of one term's kernel."""
        if term not in self._parts:  # The Occam cost asks dozens of times.
            self._parts[term] = term.kernel.parts(self.features[term.first :])
        return term.kernel.gradient(self._parts[term], sensitivity[term.first :, term.first :])

    def simulated_sensitivities(self, count: int) -> Iterator[Array]:
        """`sensitivity`, but for a constant, at each of some data sets that this model might have produced."""
        for weights in np.random.default_rng(0).standard_normal((count, len(self.means))) @ self._whitener:
            yield 0.5 * np.outer(weights, weights)

    def whiten(self, covariances: Array) -> Array:
        """Covariances with the sites, one column for each quantity, as covariances with independent unit sites."""
        if not covariances.size:
            return covariances
        return blas.dtrmm(1.0, self._whitener, covariances.T, side=1, lower=True, trans_a=True).T

    def at(self, features: Array, terms: Sequence[Term] | None = None) -> Latent:
        """The posterior of the sum of `terms`, or of all."""
        cross, prior = self._prior_at(features, terms or self.terms)
        explained = self.whiten(cross)
        return Latent(features, self._whitened_means @ explained, _left(prior, explained), np.sqrt(prior), explained)

    def against(self, features: Array, levels: Array, blur: float = 0.0) -> tuple[Array, Array]:
        """The mean and deviation, for comparing the latent plus noise of variance `blur` with rows of `levels`.

        The first sites alone bound the deviation cheaply. The bound is returned where it already settles every side.
        """
        cross, prior = self._prior_at(features, self.terms)
        mean, first = self.weights @ cross, len(cross) // 4
        if first < 25:
            return mean, _left(prior, self.whiten(cross))
        sd = _left(prior, self._whitener[:first, :first] @ cross[:first])
        open_ = (np.abs(mean - levels) < 6 * np.sqrt(sd**2 + blur)).any(axis=0)
        sd[open_] = _left(prior[open_], self.whiten(cross[:, open_]))
        return mean, sd

    def _prior_at(self, features: Array, terms: Sequence[Term]) -> tuple[Array, Array]:
        """The prior covariance with the sites, and the prior variance."""
        cross = terms[0].kernel(self.features, features)
        for term in terms[1:]:
            cross[term.first :] += term.kernel(self.features[term.first :], features)
        return cross, np.sum([term.kernel.diagonal(features) for term in terms], axis=0)

    def covariance(self, left: Latent, right: Latent) -> Array:
        covariance = self.terms[0].kernel(left.features, right.features)
        for term in self.terms[1:]:
            covariance += term.kernel(left.features, right.features)
        covariance -= left.explained.T @ right.explained
        return covariance

    def held_out(self) -> tuple[Array, Array]:
        """The mean and variance of each site's own observation, given the other sites."""
        variance = 1 / np.square(self._whitener).sum(axis=0)
        return self.means - self.weights * variance, variance

    def held_out_with_partner(
        self, sites: Indices, partners: Indices, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        """Update `mean` and `variance`, the latent at each of `sites` without it, to leave its partner out too."""
        own, other = self._whitener[:, sites], self._whitener[:, partners]
        own_own, own_other, other_other = (own * own).sum(axis=0), (own * other).sum(axis=0), (other**2).sum(axis=0)
        # Leaving out the own site first is one step of elimination on the inverse covariance.
        gain = -own_other / own_own
        partner_precision = np.maximum(other_other + gain * own_other, 1e-12 * other_other)
        surprise = (self.weights[partners] + gain * self.weights[sites]) / partner_precision
        return mean - gain * surprise, variance + gain**2 / partner_precision
