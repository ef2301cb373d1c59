"""The Branin function, which has three separate valleys."""

from math import cos, pi


def branin(x1: float, x2: float) -> dict[str, float]:
    return {"y": (x2 - 5.1 / (4 * pi**2) * x1**2 + 5 / pi * x1 - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x1) + 10}


def crashing_branin(x1: float, x2: float) -> dict[str, float]:
    """Fails outside the valleys, and tells nothing inside them: only the labels can be learned from."""
    if branin(x1, x2)["y"] > 14:
        raise ArithmeticError("the solver diverged")
    return {}
