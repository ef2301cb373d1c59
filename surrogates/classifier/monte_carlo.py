"""The Monte Carlo estimator of Bachoc et al. (2020): draw the latent given its signs, and average the normal CDF."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtr

from shoalmap.surrogates.arrays import Array, Mask
from shoalmap.surrogates.kernels import Kernel, expand

CHAINS = 200
WARM_UP = 10


class SampledLatent:
    """Draws of latent plus noise at each run, restricted to the observed signs."""

    def __init__(self, kernel: Kernel, noise: float, rows: Array, ran: Mask, draws: int, seed: int) -> None:
        self._kernel, self._noise, self._features = kernel, noise, expand(rows)
        self._factor = cholesky(kernel(self._features, self._features) + noise * np.eye(len(rows)), lower=True)
        walls = np.where(ran, 1.0, -1.0)[:, None] * self._factor
        # Every chain starts well inside the cone, at a typical distance from its tip.
        inside = solve_triangular(walls, np.ones(len(rows)), lower=True)
        position = np.tile(inside * np.sqrt(len(rows)) / np.linalg.norm(inside), (CHAINS, 1))
        random = np.random.default_rng(seed)
        kept = []
        for _ in range(WARM_UP + -(-draws // CHAINS)):
            position = _travel(position, random.standard_normal(position.shape), walls)
            kept.append(position)
        self._whitened = np.vstack(kept[WARM_UP:])

    def p_runs(self, rows: Array) -> Array:
        features = expand(rows)
        explained = solve_triangular(self._factor, self._kernel(self._features, features), lower=True)
        variance = np.maximum(self._kernel.diagonal(features) - (explained**2).sum(axis=0), 0.0) + self._noise
        return ndtr(self._whitened @ explained / np.sqrt(variance)).mean(axis=0)


def _travel(position: Array, velocity: Array, walls: Array) -> Array:
    """Exact Hamiltonian motion for a quarter period, bouncing off the walls of `walls @ position >= 0`."""
    position, left = position.copy(), np.full(len(position), np.pi / 2)
    moving = np.arange(len(position))
    while len(moving):
        here, speed = position[moving], velocity[moving]
        # Each wall's distance is a sinusoid in time; this is when it next falls through zero.
        hits = np.pi / 2 + np.arctan2(speed @ walls.T, np.maximum(here @ walls.T, 0.0))
        wall = walls[hits.argmin(axis=1)]
        time = np.minimum(hits.min(axis=1), left[moving])[:, None]
        here, speed = here * np.cos(time) + speed * np.sin(time), speed * np.cos(time) - here * np.sin(time)
        speed -= 2 * wall * ((speed * wall).sum(axis=1) / (wall * wall).sum(axis=1))[:, None]
        position[moving], velocity[moving] = here, speed
        left[moving] -= time[:, 0]
        moving = moving[left[moving] > 0]
    return position
