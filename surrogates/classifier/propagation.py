"""Expectation propagation for labels on a Gaussian vector (Rasmussen and Williams, section 3.6).

A run succeeds with probability (1 - flake) * Phi(z / sqrt(noise)). The replicates of a point share two sites, one for
its successes and one for its crashes, each counted as often as it occurred. So the matrices have one row per point.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import log_ndtr

from shoalmap.surrogates.arrays import Array, Indices, totals
from shoalmap.surrogates.normal import probit_moments
from shoalmap.surrogates.posterior import factorise

DAMPING = 0.8
MAX_SWEEPS = 60


@dataclass(frozen=True)
class Labels:
    """One entry for each site: its point, +1 for successes or -1 for crashes, and how many runs it stands for."""

    points: Indices
    sides: Array
    counts: Array


@dataclass(frozen=True)
class Propagation:
    """The Gaussian sites that stand in for the labels."""

    sites: Array
    """Two rows: each site's precision, and its precision times its mean."""
    precisions: Array
    means: Array
    """The sites multiplied together, for each point."""
    cavity_means: Array
    cavity_variances: Array
    """The latent at each point, given the labels of the other points."""
    log_evidence: float
    by_log_noise: float
    by_log_flake: float
    """Derivatives of the log evidence."""


def propagate(
    mean: Array, covariance: Array, labels: Labels, noise: float, flake: float, sites: Array, tolerance: float
) -> Propagation:
    """Update all sites in parallel, from `sites`, until no marginal is `tolerance` deviations from its target."""
    points, sides, counts = labels.points, labels.sides, labels.counts
    prior = covariance.diagonal()
    with np.errstate(divide="ignore"):
        log_floor = np.log(flake * (sides < 0))
    damping, last_gap = DAMPING, np.inf
    for sweep in range(MAX_SWEEPS):
        precisions = totals(points, counts * sites[0]) + 1e-12 / prior
        shifts = totals(points, counts * sites[1])
        roots, pull = np.sqrt(precisions), shifts - precisions * mean
        factor = factorise(covariance, roots)
        weights = roots * lapack.dpotrs(factor, pull / roots, lower=True)[0]
        explained = blas.dtrsm(1.0, factor, (covariance * roots).T, lower=True, overwrite_b=True)
        variances = np.maximum(prior - np.einsum("ij,ij->j", explained, explained), 1e-14 * prior)
        means = mean + covariance @ weights

        own_mean, own_variance = means[points], variances[points]
        cavity_mean, cavity_variance = _without(own_mean, own_variance, sites[0], sites[1])
        total = cavity_variance + noise
        z = sides * cavity_mean / np.sqrt(total)
        log_cdf = log_ndtr(z)
        log_mass = np.logaddexp(log_floor, log_cdf + np.log1p(-flake))
        hazard, narrowing = probit_moments(z, log_mass, 1 - flake)
        step = sides * hazard / np.sqrt(total)
        # A flake can widen the posterior, which no Gaussian site can do. Then only the mean is matched.
        shrink = np.minimum(narrowing, 1 - 1e-6) / total
        target_mean, kept = cavity_mean + cavity_variance * step, 1 - cavity_variance * shrink
        gap = np.max(
            np.abs(target_mean - own_mean) / np.sqrt(own_variance) + np.abs(cavity_variance * kept / own_variance - 1)
        )
        if gap < tolerance or sweep == MAX_SWEEPS - 1:
            break
        damping, last_gap = (max(0.7 * damping, 0.2) if gap > last_gap else min(1.1 * damping, DAMPING)), gap
        precision = shrink / kept
        sites = sites + damping * (np.array([precision, step + precision * target_mean]) - sites)

    widening = 1 + sites[0] * cavity_variance
    log_site_mass = 0.5 * (
        (sites[1] ** 2 * cavity_variance + cavity_mean * (2 * sites[1] - sites[0] * cavity_mean)) / widening
        - np.log(widening)
    )
    log_gaussian_mass = (
        mean @ (shifts - 0.5 * precisions * mean) + 0.5 * pull @ (means - mean) - np.log(factor.diagonal()).sum()
    )
    by_flake = (sides < 0) * np.exp(log_floor - log_mass) - flake * np.exp(log_cdf - log_mass)
    return Propagation(
        sites,
        precisions,
        shifts / precisions,
        *_without(means, variances, precisions, shifts),
        log_evidence=float(log_gaussian_mass + counts @ (log_mass - log_site_mass)),
        by_log_noise=float(-0.5 * noise * counts @ (hazard * z / total)),
        by_log_flake=float(counts @ by_flake),
    )


def _without(mean: Array, variance: Array, precision: Array, shift: Array) -> tuple[Array, Array]:
    """The mean and variance of a Gaussian after a site is divided out of it."""
    cavity_variance = variance / np.maximum(1 - precision * variance, 1e-9)
    return mean + cavity_variance * (precision * mean - shift), cavity_variance
