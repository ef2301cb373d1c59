"""The Hosaki function."""

from math import exp


def hosaki(x1: float, x2: float) -> dict[str, float]:
    return {"y": (1 - 8 * x1 + 7 * x1**2 - 7 / 3 * x1**3 + x1**4 / 4) * x2**2 * exp(-x2)}
