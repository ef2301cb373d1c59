"""Published failure probabilities. A run fails where g < 0, and the inputs are independent.

Settings were chosen on the first half, and the second was run only once they were frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Keys = dict[str, Any]


@dataclass(frozen=True)
class Published:
    g: Callable[..., Any]
    """Of one array for each input."""
    inputs: list[Keys]
    budgets: tuple[int, ...]

    @property
    def keys(self) -> Keys:
        return {"inputs": {f"x{at}": spec for at, spec in enumerate(self.inputs)}, "limits": {"g": {"min": 0}}}


def normal(mean: float = 0.0, sd: float = 1.0) -> Keys:
    return {"distribution": "normal", "mean": mean, "sd": sd}


def lognormal(mean: float, sd: float) -> Keys:
    return {"distribution": "lognormal", "mean": mean, "sd": sd}


def four_branches(x1: Any, x2: Any) -> Any:
    s, d = (x1 + x2) / 2**0.5, x1 - x2
    return np.minimum(3 + 0.1 * d**2 - np.abs(s), 6 / 2**0.5 - np.abs(d))


def oscillator(m: Any, c1: Any, c2: Any, r: Any, t: Any, force: Any) -> Any:
    return 3 * r - np.abs(2 * force / (c1 + c2) * np.sin(np.sqrt((c1 + c2) / m) * t / 2))


def _oscillator(force: Keys, budgets: tuple[int, ...]) -> Published:
    others = [normal(1, 0.05), normal(1, 0.1), normal(0.1, 0.01), normal(0.5, 0.05), normal(1, 0.2)]
    return Published(oscillator, [*others, force], budgets)


def _shaft(x1: Any, x2: Any, x3: Any, x4: Any, x5: Any) -> Any:
    return x1 - 32 / (np.pi * x2**3) * np.sqrt(x3**2 * x4**2 / 16 + x5**2)


def _damped(mp: Any, ms: Any, kp: Any, ks: Any, zp: Any, zs: Any, s0: Any, capacity: Any) -> Any:
    """The peak force in the secondary spring of two damped oscillators under white noise."""
    wp, ws = np.sqrt(kp / mp), np.sqrt(ks / ms)
    wa, za = (wp + ws) / 2, (zp + zs) / 2
    coupling = za * zs / (zp * zs * (4 * za**2 + ((wp - ws) / wa) ** 2) + ms / mp * za**2)
    square = np.pi * s0 / (4 * zs * ws**3) * coupling * (zp * wp**3 + zs * ws**3) * wp / (4 * za * wa**4)
    return capacity - 3 * ks * np.sqrt(square)


PLANE = [normal(), normal()]
DEVELOPMENT = {
    "four_branches": Published(four_branches, PLANE, (20, 30, 40, 60)),
    "hat": Published(lambda x1, x2: 0.5 * (x1 - 2) ** 2 - 1.5 * (x2 - 5) ** 3 - 3, PLANE, (10, 14, 18, 26)),
    "oscillator": _oscillator(normal(1, 0.2), (18, 24, 32, 45)),
    "oscillator_rare": _oscillator(normal(0.6, 0.1), (20, 28, 40, 67)),
    "rastrigin": Published(
        lambda *x: 10 - sum(one**2 - 5 * np.cos(2 * np.pi * one) for one in x), PLANE, (40, 60, 80, 100)
    ),
}
FROZEN = {
    "four_branches_rare": Published(lambda *x: four_branches(*x) + 4, PLANE, (20, 30, 40, 60)),
    "oscillator_rarest": _oscillator(normal(0.45, 0.075), (20, 28, 40, 67)),
    "sine": Published(
        lambda x1, x2: np.sin(2.5 * x1) + 2 - (x1**2 + 4) * (x2 - 1) / 20, [normal(1.5), normal(2.5)], (14, 20, 28, 40)
    ),
    "shaft": Published(
        _shaft,
        [
            {"distribution": "uniform", "low": 70, "high": 80},
            normal(39, 0.1),
            {"distribution": "gumbel", "mean": 1500, "sd": 350},
            normal(400, 0.1),
            normal(250_000, 35_000),
        ],
        (16, 20, 28, 40),
    ),
    "damped_oscillator": Published(
        _damped,
        [
            lognormal(*pair)
            for pair in (
                (1.5, 0.15),
                (0.01, 0.001),
                (1, 0.2),
                (0.01, 0.002),
                (0.05, 0.02),
                (0.02, 0.01),
                (100, 10),
                (15, 1.5),
            )
        ],
        (40, 60, 80, 100),
    ),
}
PROBLEMS = DEVELOPMENT | FROZEN
HALVES = {"development": DEVELOPMENT, "frozen": FROZEN}
