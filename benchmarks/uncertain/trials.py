"""One seed of shoalmap on one problem. Each returns plain values, which are kept."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks.real_solvers.problems import PROBLEMS as SOLVERS
from benchmarks.uncertain.problems import PROBLEMS, normal
from benchmarks.uncertain.robust import OPTIMA, REGIONS, between
from shoalmap import Learner
from shoalmap.study.space.inputs import Point

SOLVER_BUDGETS = (40, 80)


def lived(learner: Learner, simulate: Callable[[Point], Any], budgets: Sequence[int], batch: int) -> Iterator[Learner]:
    """The learner at each budget, or when it stopped."""
    for budget in budgets:
        while (runs := len(learner.history)) < budget and not learner.stop_reason():
            for point in learner.ask(min(max(batch, learner.initial - runs), budget - runs)):
                learner.tell(point, simulate(point))
        yield learner


def _intervals(learners: Iterator[Learner]) -> list[list[float]]:
    return [[found.estimate, found.low, found.high] for one in learners for found in [one.failure_probability()]]


def probability(name: str, seed: int) -> list[list[float]]:
    problem = PROBLEMS[name]
    learner = Learner(**problem.keys, seed=seed)
    return _intervals(lived(learner, lambda point: {"g": problem.g(*point.values())}, problem.budgets, 4))


def crashing(name: str, seed: int) -> list[list[float]]:
    """A real solver whose inputs are uniform over their ranges."""
    posed, random = SOLVERS[name], np.random.default_rng(seed)
    inputs = {key: spec | {"distribution": "uniform"} for key, spec in posed.keys["inputs"].items()}
    learner = Learner(inputs=inputs, limits=posed.limits, seed=seed)
    return _intervals(
        lived(learner, lambda point: posed.simulate(np.array([*point.values()]), random), SOLVER_BUDGETS, 4)
    )


def region(name: str, seed: int) -> list[float]:
    """The share of all designs that is misjudged."""
    problem = REGIONS[name]
    learner = Learner(**problem.keys, seed=seed)
    names = learner.problem.chosen
    ends = np.transpose([learner.problem.inputs[one].bounds for one in names])
    designs = pd.DataFrame(
        qmc.scale(qmc.Sobol(len(names), rng=1).random(2048 // len(names) ** 2), *ends), columns=names
    )
    feasible = problem.outcomes(designs, 4096)[0] <= problem.keys["max_failure"]
    learners = lived(learner, lambda point: problem.simulate(**point), problem.budgets, max(problem.budgets) // 12)
    return [float((one.predict(designs, outputs=()).feasible != feasible).mean()) for one in learners]


def optimum(name: str, seed: int) -> list[float]:
    """The runs made, and the true failure probability and mean objective of the answer."""
    problem = OPTIMA[name]
    learner = Learner(**problem.keys, seed=seed, budget=problem.budgets[0])
    best = next(lived(learner, lambda point: problem.simulate(**point), problem.budgets, 4)).best()
    found = np.ravel(problem.outcomes(pd.DataFrame([best.point]), 2**19)) if best else [1.0, np.inf]
    return [len(learner.history), *map(float, found)]


def seconds(goal: str, seed: int) -> list[float]:
    """The CPU time to check the stopping rule and choose one point, from 100 runs on, with 10 inputs and one limit."""
    chosen = 0 if goal == "failure_probability" else 5
    inputs = {f"x{at}": between(-1, 1) if at < chosen else normal(0, 0.3) for at in range(10)}
    keys = {"max_failure": 0.01, "minimize": "cost" if goal == "robust_optimum" else None, "stop_at_error": 1e-4}
    learner, times = Learner(inputs=inputs, limits={"g": {"min": 0}}, initial=100, seed=seed, **keys), []

    def simulate(point: Point) -> dict[str, float]:
        x = np.array([*point.values()])
        return {
            "g": 2.5 - np.sin(x + 0.3 * np.roll(x, 1)).sum() - np.abs(x[0] + x[9]),
            "cost": np.square(x - 0.5).sum(),
        }

    for _ in lived(learner, simulate, range(100, 105), 1):
        times.append(time.process_time())
    # The first point also pays for fitting the models from nothing.
    return np.diff(times)[1:].tolist()
