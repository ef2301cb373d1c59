"""Integrals over the space, from points placed where the model is in doubt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.stats import qmc

from shoalmap.acquisitions.design import allowed_sample
from shoalmap.study.space.space import Array, Space
from shoalmap.surrogates.conditions import Feasibility

FIRST_BLOCK = 1024
MOST_UNIFORM = 8192
MOST_IF_RARE = 32_768
"""The larger sample that a very small region gets."""
MOVES = 3


@dataclass(frozen=True)
class IntegrationNodes:
    """A uniform sample of the allowed space, and weighted nodes that stand for its doubtful part."""

    uniform: Array
    probability: Array
    """That each uniform row is feasible."""
    nodes: Array
    weights: Array

    @cached_property
    def error(self) -> float:
        """The expected volume that is misjudged, over the expected feasible volume."""
        return float(np.minimum(self.probability, 1 - self.probability).sum() / max(self.probability.sum(), 1e-300))


def place_nodes(space: Space, feasibility: Feasibility, count: int, random: Generator) -> IntegrationNodes:
    """Sample until enough doubtful points are found or the sample is large, then thin it by doubt."""
    sequence = qmc.Sobol(space.dimension, rng=random)
    uniform, probability = np.empty((0, space.dimension)), np.empty(0)
    while _effective_size(_density(probability)) < count / 2:
        if sequence.num_generated >= (MOST_UNIFORM if probability.sum() > 200 else MOST_IF_RARE):
            break
        rows = space.snap(sequence.random(max(FIRST_BLOCK, sequence.num_generated)))
        allowed = space.allowed(rows)
        rows = rows[allowed] if allowed.mean() > 0.25 else allowed_sample(space, len(rows), random)
        uniform, probability = np.vstack([uniform, rows]), np.append(probability, feasibility.probability(rows))
    density = _density(probability)
    marks = (np.arange(count) + random.random()) / count * density.sum()
    picked = np.minimum(np.searchsorted(density.cumsum(), marks), len(density) - 1)
    nodes, at_nodes = uniform[picked], density[picked]
    if len(np.unique(picked)) < count / 2:
        nodes, at_nodes = _scatter(space, feasibility, nodes, at_nodes, random)
    return IntegrationNodes(uniform, probability, nodes, density.mean() / (count * at_nodes))


def _density(probability: Array) -> Array:
    """How densely nodes are placed. The power keeps some where a surprise is unlikely but would be large."""
    return (probability * (1 - probability)) ** 0.75 + 1e-12


def _effective_size(density: Array) -> float:
    return float(density.sum() ** 2 / (density @ density)) if len(density) else 0.0


def _scatter(
    space: Space, feasibility: Feasibility, nodes: Array, density: Array, random: Generator
) -> tuple[Array, Array]:
    """Part repeated nodes by Metropolis steps of many sizes, which keep their distribution."""
    for _ in range(MOVES):
        sizes = 10 ** random.uniform(-2.3, -0.7, (len(nodes), 1))
        moved = nodes + sizes * random.standard_normal(nodes.shape) * ~space.discrete
        moved = np.clip(1 - np.abs(1 - np.abs(moved)), 0.0, 1.0)
        there = _density(feasibility.probability(moved)) * space.allowed(moved)
        accepted = random.random(len(nodes)) * density < there
        nodes, density = np.where(accepted[:, None], moved, nodes), np.where(accepted, there, density)
    return nodes, density
