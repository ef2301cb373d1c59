"""Warning signs near the centre. If an output foretells a crash, its model gives the shape of that facet."""

import numpy as np

from shoalmap.surrogates.arrays import Array, Indices
from shoalmap.surrogates.local.facet_ep import FacetEP
from shoalmap.surrogates.local.facets import pairs, remainder
from shoalmap.surrogates.local.neighbourhood import Neighbourhood
from shoalmap.surrogates.local.quadratics import interpolate

LEVEL_VARIANCE = 0.1
"""The level at which crashes begin is not known."""
CONVINCING = 0.9
"""Almost any output goes furthest at some of the crashes, so signs that nobody named must explain this share."""


def sign_priors(view: Neighbourhood, ordinary_variance: Array) -> Array:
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


def convincing_signs(priors: Array, labels: FacetEP, trusted: bool) -> tuple[list[int], Indices]:
    """The few signs that explain the crashes, if any do, and for each crash its place among them or -1.

    A sign explains a crash if its model goes further there than at any survivor.
    """
    margins = priors[0] @ labels.basis.T
    blur = np.sqrt(priors[1][:, 1:] @ labels.basis.T[1:] ** 2 + remainder(labels.steps, np.ones(labels.dimension)))
    beyond = margins[:, ~labels.ran] < (margins + blur)[:, labels.ran].min(axis=1, keepdims=True)
    beyond &= priors[0].any(axis=1, keepdims=True)
    chosen: list[int] = []
    explained = np.full(beyond.shape[1], -1)
    while len(chosen) < labels.dimension and (counts := beyond[:, explained < 0].sum(axis=1)).any():
        chosen.append(int(counts.argmax()))
        explained[beyond[chosen[-1]] & (explained < 0)] = len(chosen) - 1
    convincing = (explained >= 0).mean() >= CONVINCING and len(explained) >= 3 * len(chosen) + 3
    return chosen if trusted or convincing else [], explained


def _weights(view: Neighbourhood, values: Array, support: Indices) -> Array:
    model = interpolate(values[view.centre], view.steps[support], values[support])
    first, second = pairs(view.dimension)
    return np.column_stack([model.gradient, model.curvature[:, first, second] * np.where(first == second, 1, 2)])
