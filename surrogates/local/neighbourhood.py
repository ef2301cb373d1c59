"""The runs as seen from the centre of a trust region, and the models of the outputs there."""

from functools import cached_property

import numpy as np

from shoalmap.surrogates.arrays import SAME, Array, Indices, Mask
from shoalmap.surrogates.local.evaluations import Evaluations
from shoalmap.surrogates.local.quadratics import Interpolant, interpolate, points_wanted


class Neighbourhood:
    """Only the `free` columns move: runs that differ in the others are left out."""

    def __init__(self, runs: Evaluations, centre: int, free: Mask, penalise: bool) -> None:
        self.runs, self.centre, self.free, self.penalise = runs, centre, free, penalise
        offsets = runs.rows - runs.rows[centre]
        self.steps = offsets[:, free]
        self.lengths = np.linalg.norm(self.steps, axis=1)
        self.dimension = self.steps.shape[1]
        alike = np.flatnonzero((np.abs(offsets[:, ~free]) <= SAME).all(axis=1))
        self.near: Indices = alike[np.argsort(self.lengths[alike], kind="stable")]

    @cached_property
    def support(self) -> Indices:
        """The runs that the models pass through, nearest first."""
        usable = (np.isfinite(self.runs.cost) | self.penalise) & (self.lengths > SAME)
        return self.near[usable[self.near]][: points_wanted(self.dimension)]

    @cached_property
    def model(self) -> Interpolant:
        return self.model_with(self.steps[:0])

    def model_with(self, refused: Array) -> Interpolant:
        """The models, if the steps `refused` had crashed too. A crash takes the worst values of the runs nearest it."""
        known = np.append(self.support[self.runs.ran[self.support]], self.centre)
        steps = np.vstack([self.steps[self.support], refused])
        values = np.vstack([self.runs.values[self.support], np.full((len(refused), self.runs.values.shape[1]), np.nan)])
        crashed = np.append(~self.runs.ran[self.support] & self.penalise, np.ones(len(refused), bool))
        if crashed.any():
            distances = np.square(steps[crashed, None] - self.steps[known]).sum(axis=2)
            values[crashed] = self.runs.values[known[distances.argsort(axis=1)[:, : self.dimension + 1]]].max(axis=1)
        return interpolate(self.runs.values[self.centre], steps, values)

    def coverage(self, radius: float, planned: Array | None = None) -> tuple[Array, Array]:
        """How well the support spans each principal direction at this radius, worst first, and those directions."""
        steps = self.steps[self.support] if planned is None else np.vstack([self.steps[self.support], planned])
        lengths = np.linalg.norm(steps, axis=1, keepdims=True) + SAME
        spans = steps / np.maximum(lengths, radius / 3) * np.minimum(3 * radius / lengths, 1) ** 2
        amounts, directions = np.linalg.eigh(spans.T @ spans)
        return np.abs(amounts), directions.T
