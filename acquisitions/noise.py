"""Whether an output is noisy, so that the best of its values is partly luck."""

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.models import Models
from shoalmap.surrogates.arrays import Array

NEGLIGIBLE = 1e-3
"""Noise below this share of an output's range between its quartiles decides nothing."""
LATEST = 300


def is_noisy(models: Models, name: str) -> bool:
    """Repeats of a point disagree or, with no repeats, close points differ by far more than slopes explain."""
    data = models.data
    data = data.take(np.flatnonzero(np.isfinite(data.outputs[name]))[-LATEST:])
    values = data.outputs[name]
    least = NEGLIGIBLE * np.ptp(np.quantile(values, [0.25, 0.75]))
    if (repeated := data.count()[data.point_index] > 1).any():
        return bool(
            np.abs(values - data.pooled.outputs[name][data.point_index])[repeated].mean()
            > least + 1e-12 * np.abs(values).max()
        )
    jumps = _unexplained_jumps(data, values)
    if not len(jumps) or np.median(jumps) <= least:
        return False
    # A narrow well has steep sides too, but there the model follows the values.
    return bool(np.median(np.abs(models.regressor(name).predict(data.rows) - values)) > np.median(jumps) / 5)


def _unexplained_jumps(data: Dataset, values: Array) -> Array:
    """The differences between the closest pairs of points, if most are much steeper than those of wider pairs."""
    if len(data) < 4 * (data.problem.space.dimension + 2):
        return np.empty(0)
    first, second = np.triu_indices(len(data), 1)
    lengths, jumps = (
        np.linalg.norm(data.rows[first] - data.rows[second], axis=1),
        np.abs(values[first] - values[second]),
    )
    slopes, order = jumps / lengths, np.argsort(lengths)
    closest = order[: len(data) // 2]
    usual = np.median(slopes[lengths >= lengths.max() / 4])
    # At a kink, pairs a few times as wide are just as steep. Under noise they are flatter.
    if len(wider := order[lengths[order] > 5 * np.median(lengths[closest])][: len(data)]):
        usual = max(usual, slopes[wider].mean())
    return jumps[closest] if np.quantile(slopes[closest], 0.4) > 2 * usual else np.empty(0)
