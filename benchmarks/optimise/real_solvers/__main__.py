"""Runs shoalmap, NOMAD and EGObox on optimisations of real solvers, and prints how soon shoalmap matches them."""

import argparse

import numpy as np
from scipy.stats import gmean

from benchmarks.optimise.real_solvers.problems import BUDGET, CASES, HALVES
from benchmarks.optimise.real_solvers.trials import FOLDER, METHODS, PEERS, best_so_far, trial_of
from shoalmap.study.space.space import Array


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.optimise.real_solvers", description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--kept", action="store_true", help=f"use shoalmap's trials in {FOLDER}, as for the peers")
    options = parser.parse_args()
    header = ["Problem", "Inputs", *METHODS, "Runs to match", "Ratio"]
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    ratios = {}
    for name in options.problems:
        costs = {method: _costs(method, name, options.seeds, options.kept) for method in METHODS}
        medians = {method: np.median(found, axis=0) for method, found in costs.items()}
        matched = np.flatnonzero(medians["default"] <= min(medians[peer][-1] for peer in PEERS))
        runs = matched[0] + 1 if len(matched) else np.inf
        ratios[name] = runs / BUDGET
        finals = ["{:.5g} ({:.5g} to {:.5g})".format(*np.quantile(one[:, -1], [0.5, 0, 1])) for one in costs.values()]
        print(f"| {name} | {CASES[name].dimension} | {' | '.join(finals)} | {runs} | {ratios[name]:.2f} |")
    print()
    for half, cases in {**HALVES, "all": CASES}.items():
        if some := [ratios[name] for name in cases if name in ratios]:
            print(f"The geometric mean of the ratio, over {len(some)} problems ({half}): {gmean(some):.2f}")


def _costs(method: str, name: str, seeds: int, kept: bool) -> Array:
    """The best cost after each run, with a row for each seed."""
    again = method not in PEERS and not kept
    return np.array([best_so_far(trial_of(method, name, seed, again), BUDGET) for seed in range(seeds)])


main()
