"""The geometry of fronts. Costs have a row for each design and a column for each objective, and smaller is better."""

import numpy as np

from shoalmap.surrogates.arrays import Array, Indices

STEEPEST = 1000
"""A design that gives up this many times more than it gains, each as a share of the front's span, sets no scale."""


def non_dominated(costs: Array) -> Indices:
    """The rows that no other beats in one objective and matches in the rest, in order of the first objective."""
    left = np.lexsort(costs.T[::-1])
    kept = []
    while len(left):
        kept.append(left[0])
        first, rest = costs[left[0]], costs[left[1:]]
        unbeaten = (rest < first).any(axis=1) | (rest == first).all(axis=1)
        left = left[1:][unbeaten]
    return np.array(kept, np.intp)


def extent(costs: Array) -> tuple[Array, Array]:
    """The least of each cost, and how far the front spans from there. If it does not, how far all the costs do."""
    front = costs[non_dominated(costs)]
    least, span = front.min(axis=0), np.ptp(front, axis=0)
    shares = (front - least) / np.where(span > 0, span, 1.0)
    span = front[non_dominated(shares + shares.sum(axis=1, keepdims=True) / STEEPEST)].max(axis=0) - least
    for stand_in in (np.ptp(costs, axis=0), np.abs(least), 1.0):
        span = np.where(span > 0, span, stand_in)
    return least, span


class OpenBoxes:
    """What no design yet dominates, below a reference point, cut into boxes that do not overlap.

    There is one box for each local upper bound (Lacour, Klamroth and Fonseca, 2017). Working on ranks breaks ties.
    """

    def __init__(self, costs: Array, reference: Array) -> None:
        costs = costs[(costs < reference).all(axis=1)]
        costs = costs[non_dominated(costs)]
        count, objectives = costs.shape
        self.levels = np.vstack([np.full(objectives, -np.inf), np.sort(costs, axis=0), reference])
        """In each column, the costs at which a box may begin or end."""
        # corners[box, j] is the design that stops the box in objective j.
        corners = (count + 1) * np.eye(objectives, dtype=np.intp)[None]
        others = ~np.eye(objectives, dtype=bool)
        for ranks in costs.argsort(axis=0, kind="stable").argsort(axis=0) + 1:
            cut = (corners.diagonal(axis1=1, axis2=2) > ranks).all(axis=1)
            boxes, sides = np.nonzero((corners[cut] * others).max(axis=1) < ranks)
            parts = corners[cut][boxes]
            parts[np.arange(len(parts)), sides] = ranks
            corners = np.concatenate([corners[~cut], parts])
        self._lower, self._upper = np.triu(corners, 1).max(axis=1), corners.diagonal(axis1=1, axis2=2)

    def volume(self, depths: list[Array]) -> Array:
        """For each of some outcomes, the volume of the boxes that it dominates.

        `depths[j][i, k]` is how far outcome k lies below level i of objective j, or 0. For independent objectives,
        expected depths give the expected volume.
        """
        volumes = np.ones((len(self._lower), depths[0].shape[1]))
        for depth, lower, upper in zip(depths, self._lower.T, self._upper.T, strict=True):
            volumes *= depth[upper] - depth[lower]
        return np.asarray(volumes.sum(axis=0))


def hypervolume(costs: Array, reference: Array) -> float:
    """The volume below `reference` that the designs dominate."""
    if not (costs < reference).all(axis=1).any():
        return 0.0
    boxes, least = OpenBoxes(costs, reference), costs.min(axis=0)
    depths = np.maximum(boxes.levels - least, 0).T[:, :, None]
    return float(np.prod(reference - least) - boxes.volume(list(depths))[0])
