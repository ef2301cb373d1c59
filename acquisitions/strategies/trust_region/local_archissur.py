"""ARCHISSUR within the trust region: the run that says most about which of the promising steps would survive."""

import numpy as np
from scipy.special import ndtr

from shoalmap.acquisitions.criteria.archissur import vorobev_deviation
from shoalmap.study.space.space import Array
from shoalmap.surrogates.local.facets import Facets, features
from shoalmap.surrogates.normal import event_covariance


def expected_deviation(facets: Facets, candidates: Array, steps: Array, weights: Array) -> Array:
    """For each candidate, the Vorob'ev deviation over `steps` to be expected once it is known whether it crashes.

    The facets are independent, so the chance that two points both survive is a product of bivariate normals.
    """
    (mean, deviation), (step_mean, step_deviation) = facets.moments(candidates), facets.moments(steps)
    covariance = features(candidates) @ facets.covariance @ features(steps).T
    correlation = covariance / deviation[:, :, None] / step_deviation[:, None, :]
    h, k = (mean / deviation)[:, :, None], (step_mean / step_deviation)[:, None, :]
    runs, step_runs = ndtr(h).prod(axis=0), ndtr(k).prod(axis=0)
    both = np.maximum(ndtr(h) * ndtr(k) + event_covariance(h, k, correlation), 0).prod(axis=0)
    outcomes = ((runs, both), (1 - runs, step_runs - both))
    return np.asarray(
        sum(
            chance[:, 0] * vorobev_deviation(np.clip(joint / np.maximum(chance, 1e-12), 0, 1), weights)
            for chance, joint in outcomes
        )
    )
