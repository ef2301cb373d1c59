"""A problem with chosen and uncertain inputs, and its true answer by brute force."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import qmc

from benchmarks.uncertain.problems import Keys
from shoalmap.study.spec.problem import Problem


@dataclass(frozen=True, eq=False)
class Robust:
    simulate: Callable[..., dict[str, Any]]
    """Of one array for each input."""
    keys: Keys
    budgets: tuple[int, ...]
    near_best: tuple[float, ...] = ()
    """A design near the optimum, from which brute force finds it."""

    @cached_property
    def problem(self) -> Problem:
        return Problem.parse(self.keys, "benchmark")

    @cached_property
    def best(self) -> float:
        """The least mean objective. The search is over multiples of `near_best`, so that all inputs have one scale."""

        @cache
        def at(*factors: float) -> tuple[float, float]:
            design = pd.DataFrame([np.multiply(factors, self.near_best)], columns=self.problem.chosen)
            failing, means = self.outcomes(design, 2**18)
            return means[0], np.log(self.keys["max_failure"] / (failing[0] + 1e-9))

        ends = np.array([self.problem.inputs[name].bounds for name in self.problem.chosen])
        found = minimize(
            lambda x: at(*x)[0],
            np.ones(len(ends)),
            method="COBYLA",
            bounds=ends / np.array(self.near_best)[:, None],
            constraints={"type": "ineq", "fun": lambda x: at(*x)[1]},
            options={"rhobeg": 0.02, "tol": 3e-4, "catol": 3e-3, "maxiter": 150},
        )
        return float(found.fun)

    @cached_property
    def test_designs(self) -> tuple[pd.DataFrame, Any]:
        """Designs spread evenly, and whether each is truly feasible."""
        names = self.problem.chosen
        ends = np.transpose([self.problem.inputs[name].bounds for name in names])
        cube = qmc.Sobol(len(names), rng=1).random(2048 // len(names) ** 2)
        designs = pd.DataFrame(qmc.scale(cube, *ends), columns=names)
        return designs, self.outcomes(designs, 2**14)[0] <= self.keys["max_failure"]

    def outcomes(self, designs: pd.DataFrame, count: int) -> tuple[Any, Any]:
        """On `count` scenarios: each design's failure probability, and its mean objective if there is one."""
        limits, failing, means = self.problem.limits, [], []
        for design in designs.to_dict("records"):
            drawn = {name: design.get(name, 0.0) + values for name, values in _scenarios(self, count).items()}
            outputs = self.simulate(**design | drawn)
            failing.append(1 - np.all([limit.holds(outputs[name]) for name, limit in limits.items()], 0).mean())
            means.append(np.mean(outputs.get(self.problem.objective, np.nan)))
        return np.array(failing), np.array(means)


@cache
def _scenarios(robust: Robust, count: int) -> dict[str, Any]:
    """Values of each input with a distribution, and the errors of each with a tolerance."""
    names, inputs = robust.problem.space.scattered, robust.problem.inputs
    scores = ndtri(qmc.Sobol(len(names), rng=0).random(count))
    return {
        name: inputs[name].tolerance.sd * score if inputs[name].tolerance else inputs[name].drawn_from.values(score)
        for name, score in zip(names, scores.T, strict=True)
    }


def between(low: float, high: float, sd: float | None = None) -> Keys:
    return {"low": low, "high": high, "tolerance": sd and {"sd": sd}}


def at_least_zero(*names: str) -> Keys:
    return {name: {"min": 0} for name in names}
