"""Outputs with heavy tails, like fatigue damage, with their true means. No setting was chosen on them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from benchmarks.uncertain.problems import lognormal, normal
from shoalmap.study.spec.problem import Problem

KEYS = {
    "inputs": {
        "waves": {"distribution": "weibull", "shape": 1.6, "scale": 2.5},
        "period": lognormal(8, 1.5),
        "strength": normal(1, 0.06),
    },
    "limits": {"peak": {"max": 9}},
}
SCATTERS: dict[str, Callable[[np.random.Generator, Any], Any]] = {
    "repeatable": lambda random, waves: 1.0,
    "lognormal": lambda random, waves: random.lognormal(0, 0.25, np.shape(waves)),
    "gumbel": lambda random, waves: np.abs(random.gumbel(1, 0.2, np.shape(waves))),
    "fading": lambda random, waves: random.lognormal(0, 0.5 / (1 + waves / 2)),
}
"""The factor by which a seed changes the stress. The last one scatters most in the calm seas that do least damage."""


def simulate(name: str, random: np.random.Generator, waves: Any, period: Any, strength: Any) -> dict[str, Any]:
    """A structure in waves, with a resonance at 6 s. Damage goes as the fourth power of the stress."""
    stress = (0.5 + waves) * (1 + 0.8 / (1 + (period - 6) ** 2 / 2)) / strength
    return {"peak": stress, "damage": (stress * SCATTERS[name](random, waves)) ** 4 / period}


@cache
def mean_damage(name: str) -> float:
    random, inputs = np.random.default_rng(0), Problem.parse(KEYS, name).inputs
    drawn = {key: spec.drawn_from.values(random.standard_normal(2**21)) for key, spec in inputs.items()}
    return float(simulate(name, random, **drawn)["damage"].mean())
