"""Robust optima with known answers. Settings were chosen on the first three, and not on the others."""

from typing import Any

import numpy as np

from benchmarks.uncertain.problems import lognormal, normal
from benchmarks.uncertain.robust import Robust, at_least_zero, between


def _three_limits(x1: Any, x2: Any) -> dict[str, Any]:
    third = 80 / (x1**2 + 8 * x2 + 5) - 1
    second = (x1 + x2 - 5) ** 2 / 30 + (x1 - x2 - 12) ** 2 / 120 - 1
    return {"cost": x1 + x2, "first": x1**2 * x2 / 20 - 1, "second": second, "third": third}


def _cantilever(width: Any, depth: Any, across: Any, down: Any, strength: Any) -> dict[str, Any]:
    return {"area": width * depth, "margin": strength - 600 * (down / (width * depth**2) + across / (width**2 * depth))}


def _wavy(x1: Any, x2: Any) -> dict[str, Any]:
    wave = -x1 * np.sin(4 * x1) - 1.1 * x2 * np.sin(2 * x2)
    return {"cost": (x1 - 3.7) ** 2 + (x2 - 4) ** 2, "wave": wave, "sum": x1 + x2 - 3}


def _short_column(width: Any, depth: Any, force: Any, moment: Any, strength: Any) -> dict[str, Any]:
    capacity = width * depth * strength
    return {"area": width * depth, "margin": 1 - 4 * moment / (capacity * depth) - (force / capacity) ** 2}


def _bent_limit(x1: Any, x2: Any) -> dict[str, Any]:
    along, across = 0.9063 * x1 + 0.4226 * x2 - 6, 0.4226 * x1 - 0.9063 * x2
    cost = -((x1 + x2 - 10) ** 2) / 30 - (x1 - x2 + 10) ** 2 / 120
    return _three_limits(x1, x2) | {"cost": cost, "second": 1 - along**2 - along**3 + 0.6 * along**4 - across}


def _bracket(strut: Any, beam: Any, depth: Any, load: Any, modulus: Any, strength: Any, span: Any) -> dict[str, Any]:
    """A steel beam on a strut at 60 degrees, in SI units. The beam may yield, and the strut may buckle."""
    weight = 7860 * 9.81 * beam * depth * span
    stress = 6 * (load * span / 3 + weight * span / 18) / (beam * depth**2)
    buckling = np.pi**2 * modulus * depth * strut**3 / (12 * (4 * span / 27**0.5) ** 2)
    return {
        "mass": 7860 * depth * span * (4 * 3**0.5 / 9 * strut + beam),
        "yielding": strength - stress,
        "buckling": buckling - (3 * load + 1.5 * weight),
    }


OPTIMA = {
    "three_limits": Robust(
        _three_limits,
        {
            "inputs": {"x1": between(1, 10, 0.3), "x2": between(1, 10, 0.3)},
            "limits": at_least_zero("first", "second", "third"),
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
            "limits": at_least_zero("margin"),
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
            "limits": at_least_zero("wave", "sum"),
            "minimize": "cost",
            "max_failure": 0.02275,
        },
        (60,),
        (2.83, 3.24),
    ),
    "short_column": Robust(
        _short_column,
        {
            "inputs": {
                "width": between(5, 15),
                "depth": between(15, 25),
                "force": normal(500, 100),
                "moment": normal(2000, 400),
                "strength": lognormal(5, 0.5),
            },
            "limits": at_least_zero("margin"),
            "minimize": "area",
            "max_failure": 0.00621,
        },
        (60,),
        (8.4, 24.9),
    ),
    "bent_limit": Robust(
        _bent_limit,
        {
            "inputs": {"x1": between(1, 10, 0.3), "x2": between(1, 10, 0.3)},
            "limits": at_least_zero("first", "second", "third"),
            "minimize": "cost",
            "max_failure": 0.02275,
        },
        (60,),
        (4.9, 1.6),
    ),
    "bracket": Robust(
        _bracket,
        {
            "inputs": {
                "strut": between(0.05, 0.3, 0.003),
                "beam": between(0.05, 0.3, 0.004),
                "depth": between(0.05, 0.3, 0.01),
                "load": {"distribution": "gumbel", "mean": 1e5, "sd": 1.5e4},
                "modulus": {"distribution": "gumbel", "mean": 2e11, "sd": 1.6e10},
                "strength": lognormal(2.25e8, 1.8e7),
                "span": normal(5, 0.25),
            },
            "limits": at_least_zero("yielding", "buckling"),
            "minimize": "mass",
            "max_failure": 0.02275,
        },
        (80,),
        (0.06, 0.08, 0.299),
    ),
}
