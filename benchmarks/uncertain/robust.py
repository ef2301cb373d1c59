"""Robust regions and optima with known answers. Each function takes one array for each input, chosen ones first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import qmc

from benchmarks.uncertain.problems import Keys, normal
from shoalmap.study.spec.problem import Problem


@dataclass(frozen=True)
class Robust:
    simulate: Callable[..., dict[str, Any]]
    keys: Keys
    budgets: tuple[int, ...]
    near_best: tuple[float, ...] = ()
    """A design near the optimum, from which brute force finds it."""

    @cached_property
    def best(self) -> float:
        """The least mean objective."""
        names, bound = Problem.parse(self.keys, "benchmark").chosen, self.keys["max_failure"]

        @cache
        def at(*design: float) -> tuple[float, float]:
            failing, means = self.outcomes(pd.DataFrame([design], columns=names), 2**17)
            return means[0], np.log(bound / (failing[0] + 1e-9))

        holds = {"type": "ineq", "fun": lambda x: at(*x)[1]}
        settings = {"rhobeg": 0.05, "tol": 1e-3, "catol": 1e-2, "maxiter": 60}
        return float(
            minimize(lambda x: at(*x)[0], self.near_best, method="COBYLA", constraints=holds, options=settings).fun
        )

    def outcomes(self, designs: pd.DataFrame, scenarios: int) -> tuple[Any, Any]:
        """By brute force: each design's failure probability, and its mean objective if there is one."""
        problem = Problem.parse(self.keys, "benchmark")
        space, failing, means = problem.space, [], []
        scores = ndtri(qmc.Sobol(len(space.scattered), rng=0).random(scenarios))
        for design in designs.to_dict("records"):
            values = dict(design)
            for name, score in zip(space.scattered, scores.T, strict=True):
                spec = problem.inputs[name]
                values[name] = (
                    values[name] + spec.tolerance.sd * score if spec.tolerance else spec.drawn_from.values(score)
                )
            outputs = self.simulate(**values)
            failing.append(1 - np.all([limit.holds(outputs[name]) for name, limit in problem.limits.items()], 0).mean())
            means.append(np.mean(outputs.get(problem.objective, np.nan)))
        return np.array(failing), np.array(means)


def between(low: float, high: float, sd: float | None = None) -> Keys:
    return {"low": low, "high": high, "tolerance": sd and {"sd": sd}}


def _f1(x: Any, s: Any) -> dict[str, Any]:
    branin = (s - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10
    return {"f": branin / 12 + 3 * np.sin(x**1.25) + np.sin(s**1.25)}


def _f2(x1: Any, x2: Any, s1: Any, s2: Any) -> dict[str, Any]:
    def camel(x: Any, s: Any) -> Any:
        return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * s + (4 * s**2 - 4) * s**2

    return {"f": (camel(x1, s1) + camel(x2, s2)) / 2}


def _three_limits(x1: Any, x2: Any) -> dict[str, Any]:
    third = 80 / (x1**2 + 8 * x2 + 5) - 1
    second = (x1 + x2 - 5) ** 2 / 30 + (x1 - x2 - 12) ** 2 / 120 - 1
    return {"cost": x1 + x2, "first": x1**2 * x2 / 20 - 1, "second": second, "third": third}


def _cantilever(width: Any, depth: Any, across: Any, down: Any, strength: Any) -> dict[str, Any]:
    return {"area": width * depth, "margin": strength - 600 * (down / (width * depth**2) + across / (width**2 * depth))}


def _wavy(x1: Any, x2: Any) -> dict[str, Any]:
    wave = -x1 * np.sin(4 * x1) - 1.1 * x2 * np.sin(2 * x2)
    return {"cost": (x1 - 3.7) ** 2 + (x2 - 4) ** 2, "wave": wave, "sum": x1 + x2 - 3}


def _at_least_zero(*names: str) -> Keys:
    return {name: {"min": 0} for name in names}


_SIDE = {"distribution": "uniform", "low": -1, "high": 1}
REGIONS = {
    "f1": Robust(
        _f1,
        {
            "inputs": {"x": between(0, 10), "s": {"distribution": "beta", "a": 7.5, "b": 1.9, "low": 0, "high": 15}},
            "limits": {"f": {"min": 7.5}},
            "max_failure": 0.05,
            "initial": 20,
        },
        (40, 50),
    ),
    "f2": Robust(
        _f2,
        {
            "inputs": {"x1": between(-2, 2), "x2": between(-2, 2), "s1": _SIDE, "s2": _SIDE},
            "limits": {"f": {"min": 1.2}},
            "max_failure": 0.15,
            "initial": 40,
        },
        (140,),
    ),
}
OPTIMA = {
    "three_limits": Robust(
        _three_limits,
        {
            "inputs": {"x1": between(1, 10, 0.3), "x2": between(1, 10, 0.3)},
            "limits": _at_least_zero("first", "second", "third"),
            "minimize": "cost",
            "max_failure": 0.003,
        },
        (40,),
        (3.44, 3.29),
    ),
    "cantilever": Robust(
        _cantilever,
        {
            "inputs": {
                "width": between(1, 5),
                "depth": between(1, 5),
                "across": normal(500, 100),
                "down": normal(1000, 100),
                "strength": normal(40_000, 2000),
            },
            "limits": _at_least_zero("margin"),
            "minimize": "area",
            "max_failure": 0.00135,
        },
        (60,),
        (2.45, 3.89),
    ),
    "wavy": Robust(
        _wavy,
        {
            "inputs": {"x1": between(0, 3.7, 0.1), "x2": between(0, 4, 0.1)},
            "limits": _at_least_zero("wave", "sum"),
            "minimize": "cost",
            "max_failure": 0.02275,
        },
        (60,),
        (2.83, 3.24),
    ),
}
