"""What the global searches share: where they look, and how they allow for runs that may fail."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from shoalmap.acquisitions.design import SAME_POINT, gaps
from shoalmap.acquisitions.models import Models
from shoalmap.study.space.space import Array, Space

LIKELY = np.log(0.5)


def near(space: Space, seeds: Array, width: float, count: int, random: Generator) -> Array:
    """Up to `count` allowed rows, from a hundredth of `width` to `width` away from the seeds."""
    shape = count, space.dimension
    moves = width * random.normal(size=shape) * 10 ** random.uniform(-2, 0, (shape[0], 1))
    moves += space.discrete * random.normal(size=shape) * (random.random(shape) < 0.5 / shape[1])
    rows = space.snap(seeds[random.integers(len(seeds), size=shape[0])] + moves)
    return rows[space.allowed(rows)]


def distances(space: Space, rows: Array, others: Array) -> Array:
    """From each row to each of the `others`. A row with another integer or choice is never near."""
    return cdist(rows, others, w=np.where(space.discrete, 1e12, 1.0))


def log_feasible(models: Models, rows: Array, reliable: Array | None = None) -> Array:
    """The log probability of running, which `reliable` may give, and of meeting every limit."""
    if not len(rows):
        return np.empty(0)
    chances = [models.limit_probability(name, rows) for name in models.problem.limits]
    if not models.data.ran.all():
        reliable = models.success(rows)[1] if reliable is None else reliable
        # A crash teaches nothing about the objective, so the gain expected there stays. So mark likely crashes down.
        chances += [reliable, np.minimum(2 * reliable, 1) ** 3]
    return np.asarray(sum((np.log(chance + 1e-300) for chance in chances), np.zeros(len(rows))))


def trusted(models: Models, rows: Array) -> Array:
    """The rows of feasible runs, without those whose replicates passed by luck, unless that is all of them."""
    if models.problem.replicates > 1 and (likely := log_feasible(models, rows) > LIKELY).any():
        return rows[likely]
    return rows


def log_nearness(rows: Array, designs: Array, reach: float) -> Array:
    """Marks down rows out of reach of every design. Far from the runs, the models promise gains that seldom come."""
    return -((gaps(rows, designs) / reach**2) ** 2) if len(designs) else np.zeros(len(rows))


def log_crowding(rows: Array, pending: Array, p_feasible: float, runs: Array) -> Array:
    """If the row `pending` proves infeasible, so will those as near to it as the runs that the models know."""
    distances = np.square(rows - pending).sum(axis=1)
    reach = np.square(runs - pending).sum(axis=1).min() + SAME_POINT
    return np.where(distances > SAME_POINT, np.log1p(-0.99 * (1 - p_feasible) * np.exp(-distances / reach)), -np.inf)
