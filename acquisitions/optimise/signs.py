"""Warning signs near the centre. If an output foretells a crash, its model gives the shape of that facet."""

import numpy as np

from shoalmap.acquisitions.optimise.facets import pairs
from shoalmap.acquisitions.optimise.interpolation import interpolate
from shoalmap.acquisitions.optimise.view import View
from shoalmap.study.space import Array

LEVEL_VARIANCE = 0.1
"""The level at which crashes begin is not known."""


def sign_priors(view: View, ordinary_variance: Array) -> Array:
    """The mean and variance of the weights of a facet, for each output read upward and then for each read downward.

    The variance is how far the output's model moves when a third of its runs are left out. An output that has no
    usable model gets a mean of zero and the `ordinary_variance`.
    """
    signs, dimension = view.runs.signs, view.dimension
    prior = np.zeros((2, signs.shape[1], len(ordinary_variance)))
    prior[1] = ordinary_variance
    given = np.flatnonzero(np.isfinite(signs[[view.centre, *view.support]]).all(axis=0))
    if len(given) and len(view.support) > dimension:
        whole = _weights(view, signs[:, given], view.support)
        part = _weights(view, signs[:, given], np.delete(view.support, slice(2, None, 3)))
        slopes = np.linalg.norm(whole[:, :dimension], axis=1, keepdims=True)
        usable = slopes[:, 0] > 1e-3 * np.abs(whole).max(axis=1)
        whole, part, given = whole[usable] / slopes[usable], part[usable] / slopes[usable], given[usable]
        change = np.square(whole - part)
        unseen = max(1 - len(view.support) / whole.shape[1], 1e-3) ** 2
        prior[0, given, 1:], prior[1, given, 0] = whole, LEVEL_VARIANCE
        prior[1, given, 1 : 1 + dimension] = change[:, :dimension].mean(axis=1, keepdims=True) + 1e-10
        prior[1, given, 1 + dimension :] *= unseen
        prior[1, given, 1 + dimension :] += change[:, dimension:].mean(axis=1, keepdims=True)
    return np.concatenate([prior, np.stack([-prior[0], prior[1]])], axis=1)


def _weights(view: View, values: Array, support: Array) -> Array:
    model = interpolate(values[view.centre], view.steps[support], values[support])
    first, second = pairs(view.dimension)
    return np.column_stack([model.gradient, model.curvature[:, first, second] * np.where(first == second, 1, 2)])
