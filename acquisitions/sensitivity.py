"""Which inputs matter: Sobol indices of the models, for an output or for feasibility."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc, sobol_indices

from shoalmap.acquisitions.models import Models
from shoalmap.study.space.space import Space
from shoalmap.study.units import counted
from shoalmap.surrogates.arrays import Array, Indices, Mask, means

FEASIBLE = "feasible"
PAIRS = 4096
LEAST_KEPT = 1 / 32
"""The share of the pairs that must lie in the region for an index to be given."""
MOST_DRAWS = 16  # Where the region is small, the pairs are drawn up to this many times.
FEWEST_OUTCOMES = 4
"""Of each kind, where runs tell only whether they crashed."""
LEAST_SKILL = 0.3
"""The share of a guess's error that a model must avoid on points left out. Fitted to pure noise, it seldom does."""


def sensitivity(models: Models, name: str, pairs: int = PAIRS) -> pd.DataFrame:
    """If the indices are withheld, they are NaN, and `attrs["withheld"]` says why."""
    table = pd.DataFrame(np.nan, pd.Index(models.problem.space.columns, name="input"), ["first", "total"])
    why = _doubt_of_feasibility(models) if name == FEASIBLE else _doubt_of_output(models, name)
    if why is None:
        table[:] = _indices(models, name, pairs)
        if table.isna().any(axis=None):
            why = "the region is too thin to vary an input alone within it, or the model is constant there"
    table.attrs["withheld"] = why
    return table


@dataclass(frozen=True)
class _Swaps:
    """Saltelli's scheme: pairs of points in a region, which swap one input at a time."""

    first: Array
    second: Array
    kept: list[Indices]
    """For each input, the pairs of which both points stay in the region when they swap it."""


def _swaps(models: Models, pairs: int, *, where_it_runs: bool) -> _Swaps:
    """They take most of the time, and all outputs share them, so they are kept with the models."""
    space = models.problem.space

    def inside(rows: Array) -> Mask:
        return space.allowed(rows) & (models.success(rows)[0] > 0.5 if where_it_runs and len(rows) else True)

    if (key := ("swaps", pairs, where_it_runs)) not in models.fitted:
        first, second = _pairs(space, inside, pairs, models.random(*b"sobol"))
        kept = []
        for columns in space.columns.values():
            some = np.flatnonzero(inside(_swapped(first, second, columns)))
            kept.append(some[inside(_swapped(second[some], first[some], columns))])
        models.fitted[key] = _Swaps(first, second, kept)
    return models.fitted[key]


def _swapped(rows: Array, others: Array, columns: slice) -> Array:
    swapped = rows.copy()
    swapped[:, columns] = others[:, columns]
    return swapped


def _indices(models: Models, name: str, pairs: int) -> Array:
    """An output has values only where the simulator runs, so its indices are over that region."""

    def function(rows: Array) -> Array:
        return (
            (models.p_feasible(rows) > 0.5).astype(float) if name == FEASIBLE else models.regressor(name).predict(rows)
        )

    space, swaps = (
        models.problem.space,
        _swaps(models, pairs, where_it_runs=name != FEASIBLE and not models.data.ran.all()),
    )
    found = np.full((len(space.columns), 2), np.nan)
    if len(swaps.first) < LEAST_KEPT * pairs:
        return found
    at_first, at_second = function(swaps.first), function(swaps.second)
    for at, (columns, kept) in enumerate(zip(space.columns.values(), swaps.kept, strict=True)):
        if len(kept) < LEAST_KEPT * pairs or not np.ptp(at_first[kept]):
            continue
        at_swapped = function(_swapped(swaps.first[kept], swaps.second[kept], columns))
        # SciPy takes only a power of 2, so the pairs are repeated up to one.
        chosen = np.resize(np.arange(len(kept)), 16 * pairs)
        # Nor does it take one input alone, so the same one is given twice.
        values = {"f_A": at_first[kept], "f_B": at_second[kept], "f_AB": np.tile(at_swapped, (2, 1))}
        result = sobol_indices(func={key: one[..., None, chosen] for key, one in values.items()}, n=len(chosen))
        total = np.clip(result.total_order[0], 0, 1)
        found[at] = np.clip(result.first_order[0], 0, total), total
    return found


def _pairs(
    space: Space, inside: Callable[[Array], Mask], pairs: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Independent points of the region: even over ranges and choices, and as likely as they are where uncertain."""
    sequence, sides = qmc.Sobol(2 * space.dimension, rng=random), [np.empty((0, space.dimension))] * 2
    uncertain = [name for name, spec in space.inputs.items() if spec.drawn_from]
    for _ in range(MOST_DRAWS):
        for side, shares in enumerate(np.hsplit(sequence.random(pairs), 2)):
            scores = np.zeros((pairs, len(space.scattered)))
            for name in uncertain:
                scores[:, space.scattered.index(name)] = ndtri(shares[:, space.columns[name].start].clip(1e-9))
            rows = space.drawn(space.snap(shares), scores)
            sides[side] = np.vstack([sides[side], rows[inside(rows)]])
        if (count := min(map(len, sides))) >= pairs:
            break
    count = min(count, pairs)
    return sides[0][:count], sides[1][:count]


def _doubt_of_output(models: Models, name: str) -> str | None:
    data = models.data
    seen = data.pooled.columns([name])[:, 0]
    given = np.isfinite(seen)
    if given.sum() < data.rows.shape[1] + 3:
        return f"only {given.sum()} points have given it"
    if not np.ptp(seen[given]):
        return "it is the same in every run"
    errors = (means(data.point_index, models.held_out([name]).means[name]) - seen)[given]
    skill = 1 - np.mean(np.square(errors / seen[given].std()))
    return None if skill >= LEAST_SKILL else f"its model is little or no better than guessing (R² = {skill:.2f})"


def _doubt_of_feasibility(models: Models) -> str | None:
    data, limits = models.data, models.problem.limits
    if not (guessing := min(data.met.sum(), (~data.met).sum())):
        return "every run was feasible" if data.met.any() else "no run was feasible"
    if not limits and guessing < FEWEST_OUTCOMES:
        return f"only {counted(int(guessing), 'run')} {'crashed' if data.ran.mean() > 0.5 else 'finished'}"
    held_out = models.held_out(list(limits))
    # A run that crashed has no outputs to leave out.
    holds = [limit.holds(held_out.means[name]) | ~data.ran for name, limit in limits.items()]
    wrong = (np.logical_and.reduce([held_out.p_runs > 0.5, *holds]) != data.met).sum()
    if wrong <= (1 - LEAST_SKILL) * guessing:
        return None
    return f"the models are little or no better than guessing (wrong for {wrong} runs, against {guessing})"
