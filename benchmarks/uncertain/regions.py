"""Robust regions with known answers. The last four were first run once the settings were frozen."""

from typing import Any

import numpy as np

from benchmarks.uncertain.optima import OPTIMA
from benchmarks.uncertain.problems import PROBLEMS, Keys, normal, oscillator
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


def _piston(area: Any, volume: Any, mass: Any, spring: Any, pressure: Any, ambient: Any, gas: Any) -> dict[str, Any]:
    force, heat = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * heat) - force)
    return {"cycle": 2 * np.pi * np.sqrt(mass / (spring + area**2 * heat / swept**2))}


def _borehole(radius: Any, length: Any, reach: Any, tu: Any, hu: Any, tl: Any, hl: Any, kw: Any) -> dict[str, Any]:
    log = np.log(reach / radius)
    return {"flow": 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * radius**2 * kw) + tu / tl))}


def _uniform(low: float, high: float) -> Keys:
    return {"distribution": "uniform", "low": low, "high": high}


_UNIT, _SIDE = _uniform(0, 1), _uniform(-1, 1)
_DAMPED = PROBLEMS["damped_oscillator"]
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
DEVELOPMENT = {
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
UNSEEN = {
    "piston": Robust(
        _piston,
        {
            "inputs": {
                "area": between(0.005, 0.02),
                "volume": between(0.002, 0.01),
                "mass": _uniform(30, 60),
                "spring": _uniform(1000, 5000),
                "pressure": _uniform(90_000, 110_000),
                "ambient": _uniform(290, 296),
                "gas": _uniform(340, 360),
            },
            "limits": {"cycle": {"max": 0.55}},
            "max_failure": 0.05,
        },
        (36, 56),
    ),
    "borehole": Robust(
        _borehole,
        {
            "inputs": {
                "radius": between(0.05, 0.15),
                "length": between(1120, 1680),
                "reach": _uniform(100, 50_000),
                "tu": _uniform(63_070, 115_600),
                "hu": _uniform(990, 1110),
                "tl": _uniform(63.1, 116),
                "hl": _uniform(700, 820),
                "kw": _uniform(9855, 12_045),
            },
            "limits": {"flow": {"min": 50}},
            "max_failure": 0.02,
        },
        (40, 64),
    ),
    "damper": Robust(
        lambda **inputs: {"g": _DAMPED.g(*(inputs[name] for name in _DAMPED.keys["inputs"]))},
        _DAMPED.keys
        | {
            "inputs": _DAMPED.keys["inputs"] | {"x3": between(0.005, 0.014), "x5": between(0.005, 0.03)},
            "max_failure": 0.01,
        },
        (40, 64),
    ),
    "column": Robust(OPTIMA["short_column"].simulate, OPTIMA["short_column"].keys | {"minimize": None}, (24, 40)),
}
"""Two inputs of each function are chosen. The sizes are about 5 and 8 runs for each input."""
REGIONS = PUBLISHED | DEVELOPMENT | UNSEEN
