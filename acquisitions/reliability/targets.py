"""What runs are to make surer. A target is a weighted sum of the models' standardised latents at some nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag
from scipy.special import ndtr

from shoalmap.acquisitions.reliability.importance import effective_size, resample
from shoalmap.acquisitions.reliability.margins import FailureModes, Margins
from shoalmap.surrogates.arrays import Array
from shoalmap.surrogates.conditions import Condition


@dataclass(frozen=True)
class Targets:
    nodes: Array
    loadings: dict[Condition, Array]
    """For each condition that bears on them: targets by nodes."""
    stakes: Array
    """How much it matters to narrow each target."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        conditions = dict.fromkeys(condition for part in parts for condition in part.loadings)
        loadings = {
            condition: block_diag(
                *(part.loadings.get(condition, np.zeros((len(part.stakes), len(part.nodes)))) for part in parts)
            )
            for condition in conditions
        }
        return cls(np.vstack([part.nodes for part in parts]), loadings, np.concatenate([part.stakes for part in parts]))


def widened(mass: Callable[[float], Array], least: float, enough: float) -> tuple[float, Array]:
    """The least factor on the models' deviations at which `mass` rests on enough points of a sample, and that mass.

    Sure models leave a band of doubt so thin that a sample misses it. Widening it keeps its parts in proportion.
    """
    for factor in least * 1.5 ** np.arange(36):
        if effective_size(found := mass(factor)) >= enough:
            break
    return float(factor), found


def failure_targets(
    modes: FailureModes,
    rows: Array,
    weights: Array,
    margins: Margins,
    width: float,
    count: int,
    stake: float,
    random: Generator,
) -> Targets:
    """A failure probability, linearised at up to `count` of its scenarios, and the outcome at each of those.

    They lie within about `width` deviations of the border. The outcomes are targets too, because errors at separate
    scenarios may cancel in the models and not in truth.
    """
    reach = np.full((len(modes.modes), 1), modes.settings.reach)
    reach[: modes.crashes] = modes.settings.crash_reach

    def slopes(factor: float) -> Array:
        total = np.hypot(factor * margins.sd, margins.noise)
        z = margins.excess / total
        holds = ndtr(-z) + 1e-9
        near = np.abs(margins.excess) < reach * factor * margins.sd + 6 * margins.noise
        return near * np.exp(-z * z / 2) * margins.sd / total * holds.prod(axis=0) / holds

    # The weights are left out of the count, or a heavy scenario that is hardly in doubt would widen it without end.
    factor, _ = widened(lambda one: slopes(one).sum(axis=0), width, min(count, len(rows) / 16))
    slope = slopes(factor) * weights + 1e-300
    mass = slope.sum(axis=0)
    nodes, repeats = np.unique(resample(mass, count, random), return_counts=True)
    shares = repeats / count
    loadings = {condition: np.zeros((1 + len(nodes), len(nodes))) for condition in modes.conditions}
    for (at, side, _), part in zip(modes.modes, slope[:, nodes] / mass[nodes], strict=True):
        loadings[modes.conditions[at]] += side * np.vstack([part * shares, np.diag(part)])
    apart = modes.settings.apart
    return Targets(rows[nodes], loadings, stake * np.append(1 - apart, apart * shares))
