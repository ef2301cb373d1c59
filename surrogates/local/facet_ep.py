"""Fits facets to labels alone: each is positive where a run survived, and one of them caused each crash.

Given those causes, each facet is a probit model, and expectation propagation fits all of them at once.
It works on weights rather than on a kernel, because runs lie at distances from 1 down to 1e-6 of the centre.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr

from shoalmap.surrogates.arrays import Array, Indices, Mask
from shoalmap.surrogates.local.facets import Facets, features, relevance_of, remainder
from shoalmap.surrogates.normal import probit_moments

DAMPING = 0.6


@dataclass(frozen=True)
class FacetFit:
    facets: Facets
    sites: Array
    """Precision, and precision times mean, for each facet and run."""
    log_outside: Array
    """For each facet and crash, the log probability of being outside it, had that crash not been seen."""
    score: float
    """The log probability of each run's outcome given the others, summed."""

    @property
    def owners(self) -> Indices:
        """The likeliest facet for each crash."""
        return np.asarray(self.log_outside.argmax(axis=0))


class FacetEP:
    """Runs as steps from the centre, and whether each survived. Any run may crash by chance, at the rate `stray`."""

    def __init__(self, steps: Array, ran: Mask, stray: float) -> None:
        self.dimension, self.ran, self.stray = steps.shape[1], ran, stray
        self.steps, self.basis = steps, features(steps)

    def fit(
        self, prior: Array, sites: Array, sweeps: int, random: Generator, owners: Indices | None = None
    ) -> FacetFit:
        """Improve `sites`, under a `prior` that holds the mean and the variance of each weight of each facet.

        The facet behind each crash is drawn in proportion to its chance, once any `owners` given have settled.
        """
        basis, crashed, count = self.basis, ~self.ran, sites.shape[1]
        side = np.where(self.ran, 1.0, -1.0)
        prior_precision, prior_pull = np.eye(basis.shape[1]) / prior[1][:, None, :], prior[0] / prior[1]
        relevance = relevance_of(prior[1][:, 1 : 1 + self.dimension])
        noise = remainder(self.steps, relevance)
        luck = random.gumbel(size=(count, crashed.sum()))
        share = np.ones(sites.shape[1:])
        for left in range(sweeps, -1, -1):
            precision, pull = (basis.T * sites[0][:, None, :]) @ basis + prior_precision, sites[1] @ basis + prior_pull
            covariance = np.linalg.inv(precision)
            weights = (covariance @ pull[:, :, None])[:, :, 0]
            variance = np.abs(np.einsum("knp,np->kn", basis @ covariance, basis))
            rest = np.maximum(1 - sites[0] * variance, 1e-6)
            mean, variance = (weights @ basis.T - variance * sites[1]) / rest, variance / rest
            deviation = np.sqrt(variance + noise)
            margin = np.clip(side * mean / deviation, -30, 30)
            log_agrees = log_ndtr(margin)
            outside = np.exp(log_agrees[:, crashed])
            if not left:
                break
            if owners is not None and left > sweeps // 4:
                share[:, crashed] = np.arange(count)[:, None] == owners
            else:
                assigned = np.arange(count)[:, None] == (log_agrees[:, crashed] + luck).argmax(axis=0)
                share[:, crashed] = assigned * outside.sum(axis=0) / (outside.sum(axis=0) + self.stray)
            shift, narrowing = probit_moments(margin, log_agrees, share)
            slope, bend = side * shift / deviation, narrowing / deviation**2
            matched = np.stack([bend, slope + bend * mean]) / np.maximum(1 - bend * variance, 1e-3)
            # A facet lets go of a crash at once. Damped, a sharp site would hold it for dozens of sweeps.
            sites = (sites + DAMPING * (matched - sites)) * (share > 0)

        score = log_agrees[:, self.ran].sum() + np.log(1 + self.stray - (1 - outside).prod(axis=0)).sum()
        facets = Facets(self.dimension, weights, covariance, relevance)
        return FacetFit(facets, sites, log_agrees[:, crashed], float(score))
