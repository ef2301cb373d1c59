"""The mean of an output over the scenarios of one design."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.reliability.importance import sampling_sd
from shoalmap.acquisitions.reliability.margins import PATHS, FailureModes, allot, deviations
from shoalmap.acquisitions.results import Mean
from shoalmap.surrogates.arrays import Array

_SAMPLE, _NODES = 4096, 512


def plain_scores(models: Models, count: int) -> Array:
    """Scenarios of equal weight. Without a distribution or a tolerance there is just one."""
    if not (dimension := len(models.problem.space.scattered)):
        return np.empty((1, 0))
    return ndtri(qmc.Sobol(dimension, rng=models.random(14)).random(count).clip(1e-12, 1 - 1e-12))


def mean_output(models: Models, modes: FailureModes, name: str, design: Array) -> Mean:
    """Among the runs that finish. The whole sample integrates the best guess, and each draw corrects it at a part."""
    rows, random = models.problem.space.drawn(design, plain_scores(models, _SAMPLE)), models.random(15)
    regressor, nodes = models.regressor(name), rows[:_NODES]
    finishing, drawn = np.ones(len(rows)), np.ones((PATHS, len(nodes)))
    if not models.data.ran.all():
        finishing, drawn = models.success(rows)[0], 1 - modes.draw(nodes, random, only_crashes=True)[0][0]
    weights, node_weights, drawn = map(_shares, (finishing, finishing[:_NODES], drawn))
    guess, outputs = regressor.predict(rows), np.empty(drawn.shape)
    for model, paths in zip(regressor.models_, allot(regressor.weights_, random), strict=True):
        latent = model.at(nodes)
        values = latent.mean + deviations(model, latent, len(paths), random)
        # The model is of the average at a point, and under a warp the noise of that average moves the mean.
        noise = np.sqrt(model.run_noise(latent, regressor.run_deviation(nodes)) / models.problem.replicates)
        outputs[paths] = sum(model.to_output(values + side * noise, np.zeros(1))[0] for side in (-1, 1)) / 2
    draws = weights @ guess + (outputs * drawn).sum(axis=1) - node_weights @ guess[:_NODES]
    if len(rows) > 1:
        draws += sampling_sd(weights * (guess - weights @ guess)) * random.standard_normal(PATHS)
    low, estimate, high = np.quantile(draws, [0.025, 0.5, 0.975]).tolist()
    return Mean(estimate, low, high)


def _shares(chances: Array) -> Array:
    return (chances + 1e-12) / (chances + 1e-12).sum(axis=-1, keepdims=True)
