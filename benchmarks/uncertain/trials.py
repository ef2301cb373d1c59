"""One seed of shoalmap on one problem. Each returns plain values, which are kept."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.real_solvers.problems import PROBLEMS as SOLVERS
from benchmarks.uncertain import damages
from benchmarks.uncertain.optima import OPTIMA
from benchmarks.uncertain.problems import PROBLEMS, normal
from benchmarks.uncertain.regions import REGIONS
from benchmarks.uncertain.robust import Robust, between
from shoalmap import Learner
from shoalmap.study.space.inputs import Point

BUDGETS = (40, 80)


def at_budgets(
    learner: Learner, simulate: Callable[[Point], Any], budgets: Sequence[int], batch: int
) -> Iterator[Learner]:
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
    return _intervals(at_budgets(learner, lambda point: {"g": problem.g(*point.values())}, problem.budgets, 4))


def crashing(name: str, seed: int) -> list[list[float]]:
    """A real solver whose inputs are uniform over their ranges."""
    posed, random = SOLVERS[name], np.random.default_rng(seed)
    inputs = {key: spec | {"distribution": "uniform"} for key, spec in posed.keys["inputs"].items()}
    learner = Learner(inputs=inputs, limits=posed.limits, seed=seed)
    return _intervals(
        at_budgets(learner, lambda point: posed.simulate(np.array([*point.values()]), random), BUDGETS, 4)
    )


def bare_crashes(name: str, seed: int) -> list[list[float]]:
    """A published problem whose runs crash where they would fail, and give no output."""
    return _as_crashes(name, seed, lambda _: {})


def warned_crashes(name: str, seed: int) -> list[list[float]]:
    """The same, but a run that finishes gives g. Nothing tells the study that g foretells crashes."""
    return _as_crashes(name, seed, lambda g: {"g": g})


def _as_crashes(name: str, seed: int, outputs: Callable[[float], dict[str, float]]) -> list[list[float]]:
    def simulate(point: Point) -> dict[str, float] | None:
        g = PROBLEMS[name].g(*point.values())
        return None if g < 0 else outputs(g)

    return _intervals(at_budgets(Learner(inputs=PROBLEMS[name].keys["inputs"], seed=seed), simulate, BUDGETS, 4))


def damage(name: str, seed: int) -> list[list[float]]:
    """The mean of an output that has no limit, from runs that were chosen to narrow a failure probability."""
    learner, random = Learner(**damages.KEYS, seed=seed), np.random.default_rng(seed)
    spent = at_budgets(learner, lambda point: damages.simulate(name, random, **point), BUDGETS, 8)
    return [[*astuple(one.mean("damage"))] for one in spent]


def region(name: str, seed: int) -> list[float]:
    """The share of all designs that is misjudged."""
    problem = REGIONS[name]
    return [_misjudged(problem, one) for one in _spent(problem, Learner(**problem.keys, seed=seed))]


def joint_map(name: str, seed: int) -> list[float]:
    """The same if the runs map all inputs as plain ranges, which leave out 0.1% at each end of a distribution."""
    problem, errors = REGIONS[name], []
    inputs = {
        key: between(*map(float, spec.bounds if spec.chosen else spec.drawn_from.values(np.array([-3.09, 3.09]))))
        for key, spec in problem.problem.inputs.items()
    }
    for mapped in _spent(problem, Learner(inputs=inputs, limits=problem.keys["limits"], seed=seed)):
        learner = Learner(**problem.keys, seed=seed)
        for point in mapped.history.points:
            learner.tell(point, problem.simulate(**point))
        errors.append(_misjudged(problem, learner))
    return errors


def _spent(problem: Robust, learner: Learner) -> Iterator[Learner]:
    return at_budgets(learner, lambda point: problem.simulate(**point), problem.budgets, max(problem.budgets) // 12)


def _misjudged(problem: Robust, learner: Learner) -> float:
    designs, feasible = problem.test_designs
    return float((learner.predict(designs, outputs=()).feasible != feasible).mean())


def optimum(name: str, seed: int) -> list[float]:
    """The runs made, and the true failure probability and mean objective of the answer."""
    problem = OPTIMA[name]
    learner = Learner(**problem.keys, seed=seed, budget=problem.budgets[0])
    best = next(at_budgets(learner, lambda point: problem.simulate(**point), problem.budgets, 4)).best()
    found = np.ravel(problem.outcomes(pd.DataFrame([best.point]), 2**18)) if best else [1.0, np.inf]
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

    for _ in at_budgets(learner, simulate, range(100, 105), 1):
        times.append(time.process_time())
    # The first point also pays for fitting the models from nothing.
    return np.diff(times)[1:].tolist()
