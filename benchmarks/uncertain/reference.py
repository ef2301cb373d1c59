"""Each problem's true probability, worked out again from its formula."""

from functools import cache

import numpy as np

from benchmarks.uncertain.problems import PROBLEMS
from shoalmap.acquisitions.reliability.importance import Mixture, design_points
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem


def values_at(name: str, scores: Array) -> list[Array]:
    inputs = Problem.parse(PROBLEMS[name].keys, name).inputs.values()
    return [spec.drawn_from.values(scores[..., at]) for at, spec in enumerate(inputs)]


@cache
def weighted_sample(name: str, count: int) -> tuple[Array, Array, Array]:
    """Points, their weights, and g there. It is an importance sample about the true failures."""
    random, dimension = np.random.default_rng(0), len(PROBLEMS[name].inputs)

    def g(scores: Array) -> Array:
        return PROBLEMS[name].g(*values_at(name, scores))

    nearest = design_points(lambda scores: -g(scores)[None], random.standard_normal((32, dimension)))
    mixture = Mixture(nearest[:0], np.empty(0)).with_centres(nearest)
    for _ in range(3):
        sample = mixture.sample(2**14, random)
        mixture = mixture.moved(sample.scores, sample.weights * (g(sample.scores) < 0), random)
    sample = mixture.sample(count, random)
    return np.column_stack(values_at(name, sample.scores)), sample.weights, g(sample.scores)


@cache
def truth(name: str) -> float:
    _, weights, g = weighted_sample(name, 2**19)
    return float(weights @ (g < 0))
