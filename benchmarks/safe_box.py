"""How large the safe box is where the best is known, and how safe it is on real solvers.

python -m benchmarks.safe_box [--shapes ...] [--dimensions ...] [--solvers ...]
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.real_solvers.problems import PROBLEMS
from benchmarks.real_solvers.trial import new_learner, trial
from shoalmap import Learner
from shoalmap.study.space.space import Array

RADIUS = 0.45
FRESH_RUNS = 100


def excess(shape: str, rows: Array) -> Array:
    """Above 0 outside the shape. The inputs weigh differently, so that the best box is no cube."""
    weights = np.linspace(1, 2, rows.shape[-1])
    return rows @ weights - 1.5 if shape == "simplex" else np.linalg.norm((rows - 0.5) * weights, axis=-1) - RADIUS


def best_volume(shape: str, dimension: int) -> float:
    side = 1.5 / dimension if shape == "simplex" else 2 * RADIUS / np.sqrt(dimension)
    return float(np.prod(side / np.linspace(1, 2, dimension)))


def mapped(shape: str, dimension: int, checkpoints: list[int], seed: int, *, crashes: bool) -> Iterator[Learner]:
    """One learner, each time that it has made so many runs."""
    inputs = {f"x{at}": {"low": 0, "high": 1} for at in range(dimension)}
    learner = Learner(inputs=inputs, limits={} if crashes else {"excess": {"max": 0}}, seed=seed)
    for runs in checkpoints:
        while (made := len(learner.history)) < runs:
            for point in learner.ask(min(max(learner.first_round - made, 5), runs - made)):
                value = float(excess(shape, np.array(list(point.values()))))
                learner.tell(point, (None if value > 0 else {}) if crashes else {"excess": value})
        yield learner


def timed_box(learner: Learner) -> tuple[Array | None, float]:
    learner.estimated_error()
    began, box = time.process_time(), learner.safe_box()
    return np.array(list(box.values())).T if box else None, time.process_time() - began


def on_shape(shape: str, learner: Learner) -> str:
    (ends, seconds), dimension = timed_box(learner), learner.problem.space.dimension
    if ends is None:
        return "no box"
    inside = excess(shape, np.random.default_rng(0).uniform(*ends, (100_000, dimension))) <= 0
    share = np.prod(ends[1] - ends[0]) / best_volume(shape, dimension)
    return f"{share:.0%} of the best volume, {inside.mean():.2%} feasible, {seconds:.1f} s"


def on_solver(name: str, seed: int, version: str | None) -> str:
    posed, learner, random = PROBLEMS[name], new_learner(name, "auto", seed), np.random.default_rng(seed)
    for run in trial(name, "auto", seed, version).runs:
        learner.tell(*run)
    ends, seconds = timed_box(learner)
    if ends is None:
        return "no box"
    results = [posed.simulate(row, random) for row in random.uniform(*ends, (FRESH_RUNS, posed.dimension))]
    limits = posed.problem.limits.items()
    met = sum(one is not None and all(limit.holds(one[key]) for key, limit in limits) for one in results)
    return f"{met} of {FRESH_RUNS} feasible, volume {np.prod(ends[1] - ends[0]):.2g}, {seconds:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", default=["simplex", "ball"])
    parser.add_argument("--dimensions", nargs="*", type=int, default=[2, 3, 4, 5, 6])
    parser.add_argument("--runs-per-input", nargs="+", type=int, default=[10, 20])
    parser.add_argument("--crashes", action="store_true", help="Runs outside the shape crash, and give no output.")
    parser.add_argument("--solvers", nargs="*", default=[], choices=PROBLEMS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--replay", help="Use the runs that this version of the real-solver benchmark kept.")
    options = parser.parse_args()
    for shape in options.shapes:
        for dimension, seed in product(options.dimensions, options.seeds):
            checkpoints = [runs * dimension for runs in options.runs_per_input]
            for learner in mapped(shape, dimension, checkpoints, seed, crashes=options.crashes):
                title = f"{shape}, {dimension} inputs, seed {seed}, {len(learner.history)} runs"
                print(f"{title}: {on_shape(shape, learner)}", flush=True)
    for name in options.solvers:
        for seed in options.seeds:
            print(f"{name}, seed {seed}: {on_solver(name, seed, options.replay)}", flush=True)


if __name__ == "__main__":
    main()
