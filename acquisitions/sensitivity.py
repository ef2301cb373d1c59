"""Which inputs matter: Sobol indices of the models, for an output or for feasibility."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc, sobol_indices

from shoalmap.acquisitions.models import Models
from shoalmap.study.space.space import Space
from shoalmap.study.units import counted
from shoalmap.surrogates.arrays import Array, Mask, chunks, means

FEASIBLE = "feasible"
PAIRS = 8192
LEAST_KEPT = 1 / 32
"""The share of the pairs that must lie in the region for an index to be given."""
MOST_DRAWS = 16  # Where the region is small, the pairs are drawn up to this many times.
FEWEST_OUTCOMES = 4
"""Of each kind, where runs tell only whether they crashed."""
LEAST_SKILL = 0.3
"""The share of a guess's error that a model must avoid on points left out. Fitted to pure noise, it seldom does."""


def sensitivity(models: Models, name: str, pairs: int = PAIRS) -> pd.DataFrame:
    """If the indices are withheld, they are NaN, and `attrs["withheld"]` says why."""
    space = models.problem.space
    table = pd.DataFrame(np.nan, pd.Index(space.columns, name="input"), ["first", "total"])
    why = _doubt_of_feasibility(models) if name == FEASIBLE else _doubt_of_output(models, name)
    if why is None:
        table[:] = _indices(space, *_model_of(models, name), pairs, models.random(*b"sobol"))
        if table.isna().any(axis=None):
            why = "the region is too thin to vary an input alone within it, or the model is constant there"
    table.attrs["withheld"] = why
    return table


def _model_of(models: Models, name: str) -> tuple[Callable[[Array], Array], Callable[[Array], Mask]]:
    """The function whose variance is shared out, and the test of the region over which it is."""
    allowed = models.problem.space.allowed
    if name == FEASIBLE:
        return lambda rows: (models.p_feasible(rows) > 0.5).astype(float), allowed
    if models.data.ran.all():
        return models.regressor(name).predict, allowed
    return models.regressor(name).predict, lambda rows: allowed(rows) & (models.success(rows)[0] > 0.5)


def _indices(
    space: Space,
    function: Callable[[Array], Array],
    region: Callable[[Array], Mask],
    pairs: int,
    random: np.random.Generator,
) -> Array:
    """Saltelli's scheme. A pair of points counts for an input only if both stay in the region when they swap it."""

    def inside(rows: Array) -> Mask:
        return np.concatenate([region(part) for part in chunks(rows)])

    found = np.full((len(space.columns), 2), np.nan)
    first, second = _pairs(space, inside, pairs, random)
    if len(first) < LEAST_KEPT * pairs:
        return found
    at_first, at_second = function(first), function(second)
    for at, where in enumerate(space.columns.values()):
        mixed, mirrored = first.copy(), second.copy()
        mixed[:, where], mirrored[:, where] = second[:, where], first[:, where]
        kept = np.flatnonzero(inside(mixed) & inside(mirrored))
        if len(kept) < LEAST_KEPT * pairs or not np.ptp(at_first[kept]):
            continue
        # SciPy takes only a power of 2, so the pairs are repeated up to one.
        chosen = np.resize(np.arange(len(kept)), 16 * pairs)
        # Nor does it take one input alone, so the same one is given twice.
        values = {"f_A": at_first[kept], "f_B": at_second[kept], "f_AB": np.tile(function(mixed[kept]), (2, 1))}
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
