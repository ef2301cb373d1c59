"""Trials on real solvers, kept on disk."""

from functools import cache, partial

import numpy as np

from benchmarks.front.methods import Trial, run_peer, run_shoalmap
from benchmarks.front.problems import Values
from benchmarks.optimise.real_solvers.problems import CASES
from benchmarks.store import BUILD, kept
from shoalmap.study.space.space import Array

FOLDER = BUILD / "benchmarks-optimise-real"
PEERS = ("nomad", "egobox")
METHODS = {"default": run_shoalmap, **{name: partial(run_peer, name) for name in PEERS}}


def trial_of(method: str, name: str, seed: int, again: bool = False) -> Trial:
    """The kept trial, unless there is none or `again` is set."""
    stem = FOLDER / f"{name}-{method}-{seed}"
    if again:
        stem.with_suffix(".json").unlink(missing_ok=True)
    return Trial(**kept(stem, lambda: METHODS[method](CASES[name], seed, start_of(name, seed))))


@cache
def start_of(name: str, seed: int) -> Array:
    """Every method begins at the same feasible design, drawn at random."""
    case, random = CASES[name], np.random.default_rng(seed)
    while not _is_feasible(case.simulate(start := random.random(case.dimension))):
        pass
    return start


def best_so_far(trial: Trial, budget: int) -> Array:
    """The least feasible cost after each run."""
    costs = [values[0] if _is_feasible(values) else np.inf for values in trial.values]
    return np.minimum.accumulate(costs + [np.inf] * (budget - len(costs)))


def _is_feasible(values: Values) -> bool:
    return values is not None and max(values[1:], default=0) <= 0
