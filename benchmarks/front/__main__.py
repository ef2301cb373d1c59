"""Runs shoalmap and its peers on trade-offs with crashes, and prints the share of the hypervolume that each missed."""

import argparse

import numpy as np
from scipy.stats import gmean

from benchmarks.front.methods import METHODS, PEERS
from benchmarks.front.problems import CASES, HALVES
from benchmarks.front.scoring import FOLDER, kept_trials, missed, trial_of


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.front", description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS), help="those to run")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--kept", action="store_true", help=f"use shoalmap's trials in {FOLDER}, as for the peers")
    options = parser.parse_args()
    for seed in range(options.seeds):
        for name in options.problems:
            for method in options.methods:
                trial_of(method, name, seed, again=method not in PEERS and not options.kept)
    _print_table(options.problems)


def _print_table(names: list[str]) -> None:
    """Medians over every kept trial, with their number."""
    print(f"| Problem | Inputs | Objectives | Runs | {' | '.join(METHODS)} | Ratio |\n{'| --- ' * (5 + len(METHODS))}|")
    ratios = {}
    for name in names:
        case = CASES[name]
        shares = {method: [missed(name, one) for one in kept_trials(method, name)] for method in METHODS}
        medians = {method: np.median(found) for method, found in shares.items() if found}
        if "default" in medians and (peers := medians.keys() & PEERS):
            ratios[name] = medians["default"] / min(medians[peer] for peer in peers)
        cells = [f"{medians[method]:.1%} ({len(found)})" if found else "-" for method, found in shares.items()]
        cells.append(f"{ratios[name]:.2f}" if name in ratios else "-")
        print(f"| {name} | {case.dimension} | {case.objectives} | {case.budget} | {' | '.join(cells)} |")
    print()
    for half, cases in {**HALVES, "all": CASES}.items():
        if some := [ratios[name] for name in cases if name in ratios]:
            print(f"The geometric mean of the ratio, over {len(some)} problems ({half}): {gmean(some):.2f}")
    for method in METHODS:
        if trials := [one for name in names for one in kept_trials(method, name)]:
            values = [values for one in trials for values in one.values]
            seconds = sum(one.seconds for one in trials) / len(values)
            print(f"{method}: {values.count(None) / len(values):.0%} crashed, {seconds:.2f} s of CPU to choose a run")


main()
