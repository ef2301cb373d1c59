"""Points chosen with no model. The first design needs only NumPy, so that a study's first runs start at once."""

import math
from itertools import product

import numpy as np
from numpy.random import Generator

from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Array, Space
from shoalmap.surrogates.arrays import distinct

SAME_POINT = 1e-13
"""Rows whose squared distance is below this are one point."""
MAX_DRAWS = 2_000_000
MAX_LISTED = 50_000


def latin_hypercube(count: int, dimension: int, random: Generator) -> Array:
    """Of some random Latin hypercubes, the one whose closest two points are farthest apart."""

    def closest(rows: Array) -> float:
        return float(_squared_distances(rows, rows)[np.triu_indices(count, 1)].min(initial=np.inf))

    tries = int(np.clip(2e6 / count**2, 1, 200))
    strata = random.random((tries, count, dimension)).argsort(axis=1)
    designs = (strata + random.random(strata.shape)) / count
    return max(designs, key=closest) if tries > 1 else designs[0]


def allowed_sample(space: Space, count: int, random: Generator) -> Array:
    """Uniform rows that obey the rules: `count` of them, or fewer if they are very rare."""
    found, drawn = np.empty((0, space.dimension)), 0
    while len(found) < count and drawn < MAX_DRAWS:
        rows = space.snap(random.random((min(max(count, drawn), 100_000), space.dimension)))
        found, drawn = np.vstack([found, rows[space.allowed(rows)]]), drawn + len(rows)
    if not len(found):
        raise StudyError(
            f"require: none of {drawn:,} random points obeys every rule. "
            "Loosen the rules, or narrow the inputs' bounds to where they hold."
        )
    return found[:count]


def gaps(rows: Array, taken: Array) -> Array:
    """The squared distance from each row to the nearest taken one."""
    nearest = np.full(len(rows), np.inf)
    for start in range(0, len(taken), 256):
        nearest = np.minimum(nearest, _squared_distances(rows, taken[start : start + 256]).min(axis=1))
    return nearest


def farthest(rows: Array, taken: Array, count: int) -> Array:
    """Up to `count` new points among `rows`, each in turn the farthest from all before it."""
    nearest = gaps(rows, taken)
    chosen: list[int] = []
    while len(chosen) < count and nearest.max(initial=0.0) > SAME_POINT:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, np.square(rows - rows[chosen[-1]]).sum(axis=1))
    return rows[chosen]


def fill(space: Space, taken: Array, count: int, random: Generator) -> Array:
    """`count` new points in the largest gaps, or as many as a finite space has left."""
    # A short list to choose from keeps the points out of the corners, where the very largest gaps always are.
    chosen = farthest(allowed_sample(space, 64 + 8 * count, random), taken, count)
    if len(chosen) < count:
        rest = farthest(_every_point(space, random), np.vstack([taken, chosen]), count - len(chosen))
        chosen = np.vstack([chosen, rest])
    return chosen


def first_design(space: Space, size: int, taken: Array, count: int, seed: int) -> Array:
    """Up to `count` unused, allowed points of the study's Latin hypercube."""
    rows = space.snap(latin_hypercube(size, space.dimension, np.random.default_rng(seed)))
    return farthest(rows[space.allowed(rows)], taken, count)


def sobol_design(space: Space, taken: Array, count: int, seed: int) -> Array:
    """Up to `count` of the first unused, allowed points of the study's Sobol sequence."""
    from scipy.stats import qmc

    rows = space.snap(qmc.Sobol(space.dimension, rng=seed).random_base2((4 * (len(taken) + count)).bit_length()))
    rows = distinct(rows[space.allowed(rows)])[0][: len(taken) + count]
    return rows[gaps(rows, taken) > SAME_POINT][:count]


def _every_point(space: Space, random: Generator) -> Array:
    """All allowed points of a small finite space, or else a large sample."""
    specs = {name: space.inputs[name] for name in space.columns}
    if space.discrete.all():
        levels = [spec.choices or range(int(spec.bounds[0]), int(spec.bounds[1]) + 1) for spec in specs.values()]
        if math.prod(map(len, levels)) <= MAX_LISTED:
            rows = space.encode([dict(zip(specs, values, strict=True)) for values in product(*levels)])
            return rows[space.allowed(rows)]
    return allowed_sample(space, MAX_LISTED, random)


def _squared_distances(left: Array, right: Array) -> Array:
    return (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
