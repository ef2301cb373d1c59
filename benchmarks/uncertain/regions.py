"""Robust regions with known answers. Settings were chosen on the published ones, and not on the others."""

from typing import Any

import numpy as np

from benchmarks.uncertain.problems import normal, oscillator
from benchmarks.uncertain.robust import Robust, at_least_zero, between


def _f1(x: Any, s: Any) -> dict[str, Any]:
    branin = (s - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10
    return {"f": branin / 12 + 3 * np.sin(x**1.25) + np.sin(s**1.25)}


def _f2(x1: Any, x2: Any, s1: Any, s2: Any) -> dict[str, Any]:
    def camel(x: Any, s: Any) -> Any:
        return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * s + (4 * s**2 - 4) * s**2

    return {"f": (camel(x1, s1) + camel(x2, s2)) / 2}


def _hartmann(**inputs: Any) -> dict[str, Any]:
    """Hartmann's function of four inputs, as Picheny, Wagner and Ginsbourger scaled it."""
    widths = [[10, 3, 17, 3.5], [0.05, 10, 17, 0.1], [3, 3.5, 1.7, 10], [17, 8, 0.05, 10]]
    centres = [[1312, 1696, 5569, 124], [2329, 4135, 8307, 3736], [2348, 1451, 3522, 2883], [4047, 8828, 8732, 5743]]
    x = np.stack(np.broadcast_arrays(*inputs.values()), axis=-1)[..., None, :]
    wells = np.exp(-(widths * np.square(x - np.divide(centres, 1e4))).sum(axis=-1))
    return {"f": (1.1 - wells @ [1.0, 1.2, 3.0, 3.2]) / 0.839}


def _ishigami(x1: Any, x2: Any, s: Any) -> dict[str, Any]:
    return {"f": np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * s**4 * np.sin(x1)}


_UNIT = {"distribution": "uniform", "low": 0, "high": 1}
_SIDE = {"distribution": "uniform", "low": -1, "high": 1}
PUBLISHED = {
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
        (140, 340),
    ),
}
UNSEEN = {
    "hartmann": Robust(
        _hartmann,
        {
            "inputs": {"x1": between(0, 1), "x2": between(0, 1), "s1": _UNIT, "s2": _UNIT},
            "limits": {"f": {"min": -1.1}},
            "max_failure": 0.1,
        },
        (40, 64),
    ),
    "ishigami": Robust(
        _ishigami,
        {
            "inputs": {
                "x1": between(-np.pi, np.pi),
                "x2": between(-np.pi, np.pi),
                "s": normal(0, 1.2) | {"low": -np.pi, "high": np.pi},
            },
            "limits": {"f": {"max": 6}},
            "max_failure": 0.05,
        },
        (32, 48),
    ),
    "pulse": Robust(
        lambda **inputs: {"g": oscillator(**inputs)},
        {
            "inputs": {
                "r": between(0.3, 1),
                "t": between(0.3, 5),
                "m": normal(1, 0.05),
                "c1": normal(1, 0.1),
                "c2": normal(0.1, 0.01),
                "force": normal(1, 0.2),
            },
            "limits": at_least_zero("g"),
            "max_failure": 0.01,
        },
        (32, 48),
    ),
}
REGIONS = PUBLISHED | UNSEEN
