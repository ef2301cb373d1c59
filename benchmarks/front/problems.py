"""Trade-offs with crashes. Settings are chosen on the first half, and the second is run only once they are frozen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.real_solvers.problems import PROBLEMS as SOLVERS
from shoalmap.study.space.space import Array

Values = Sequence[float] | None
"""The costs, then the excesses over the visible limits. None is a crash."""


@dataclass(frozen=True)
class Case:
    simulate: Callable[[Array], Values]
    """Of a point of the unit cube."""
    dimension: int
    objectives: int
    limits: int = 0
    budget: int = 40
    effort: int = 60_000
    """Runs of the long search that finds the reference front."""
    yes_or_no: tuple[int, ...] = ()
    """The limits whose excess is only ever 0 or 1."""


def _published(formula: Callable[..., Sequence[float]], bounds: list[tuple[float, float]], objectives: int) -> Case:
    """A formula gives the costs, then hidden constraints that hold at or below 0."""
    low, high = np.transpose(bounds)

    def simulate(row: Array) -> Values:
        values = formula(*(low + row * (high - low)).tolist())
        return None if max(values[objectives:]) > 0 else values[:objectives]

    return Case(simulate, len(bounds), objectives, budget=30 if len(bounds) < 4 else 40)


def _real(name: str, pose: Callable[..., Values], objectives: int, limits: int, effort: int) -> Case:
    def simulate(row: Array) -> Values:
        outputs = SOLVERS[name].simulate(row, np.random.default_rng(0))
        return None if outputs is None else pose(row, **outputs)

    return Case(simulate, SOLVERS[name].dimension, objectives, limits, effort=effort)


def _tanaka(a: float, b: float) -> Sequence[float]:
    return a, b, 1 + 0.1 * np.cos(16 * np.arctan2(a, b)) - a**2 - b**2, (a - 0.5) ** 2 + (b - 0.5) ** 2 - 0.5


def _constr(a: float, b: float) -> Sequence[float]:
    return a, (1 + b) / a, 6 - b - 9 * a, 1 + b - 9 * a


def _srinivas(a: float, b: float) -> Sequence[float]:
    return 2 + (a - 2) ** 2 + (b - 1) ** 2, 9 * a - (b - 1) ** 2, a**2 + b**2 - 225, a - 3 * b + 10


def _viennet4(a: float, b: float) -> Sequence[float]:
    first, second = (a - 2) ** 2 / 2 + (b + 1) ** 2 / 13 + 3, (a + b - 3) ** 2 / 175 + (2 * b - a) ** 2 / 17 - 13
    return first, second, (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15, b + 4 * a - 4, -1 - a, a - 2 - b


def _two_bars(left: float, right: float, height: float) -> Sequence[float]:
    long, short = np.hypot(4, height), np.hypot(1, height)
    stress = max(20 * long / (height * left), 80 * short / (height * right))
    return left * long + right * short, stress, stress - 1e5


def _welded_beam(weld: float, length: float, height: float, breadth: float) -> Sequence[float]:
    arm, direct = np.hypot(length, weld + height) / 2, 6000 / (2**0.5 * weld * length)
    twist = 6000 * (14 + length / 2) * arm / (2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4))
    return (
        1.10471 * weld**2 * length + 0.04811 * height * breadth * (14 + length),
        2.1952 / (height**3 * breadth),
        (direct**2 + twist**2 + direct * twist * length / arm) ** 0.5 - 13600,
        504000 / (height**2 * breadth) - 30000,
        weld - breadth,
        6000 - 64746.022 * (1 - 0.0282346 * height) * height * breadth**3,
    )


def _disc_brake(inner: float, outer: float, force: float, faces: float) -> Sequence[float]:
    squares, cubes = outer**2 - inner**2 or 1e-9, outer**3 - inner**3 or 1e-9
    return (
        4.9e-5 * squares * (faces - 1),
        9.82e6 * squares / (force * faces * cubes),
        20 - outer + inner,
        2.5 * (faces + 1) - 30,
        force / (3.14 * squares) - 0.4,
        2.22e-3 * force * cubes / squares**2 - 1,
        900 - 2.66e-2 * force * faces * cubes / squares,
    )


def _c3_dtlz4(a: float, b: float, c: float, d: float) -> Sequence[float]:
    """With the exponent 1 in place of 100. The whole front lies on the border."""
    radius, up, round_ = 1 + 4 * (c - 0.5) ** 2 + 4 * (d - 0.5) ** 2, a * np.pi / 2, b * np.pi / 2
    costs = [radius * part for part in (np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up))]
    return *costs, *(1 - radius**2 + 0.75 * cost**2 for cost in costs)


DEVELOPMENT = {
    "tanaka": _published(_tanaka, [(0, 1.5)] * 2, 2),
    "two_bars": _published(_two_bars, [(1e-5, 0.01), (1e-5, 0.01), (1, 3)], 2),
    "welded_beam": _published(_welded_beam, [(0.125, 5), (0.1, 10), (0.1, 10), (0.125, 5)], 2),
    "c3_dtlz4": _published(_c3_dtlz4, [(0, 1)] * 4, 3),
    "power_flow": _real("power_flow_30", lambda row, v_min, **_: (-row.sum(), -v_min), 2, 0, 2000),
}
FROZEN = {
    "constr": _published(_constr, [(0.1, 1), (0, 5)], 2),
    "disc_brake": _published(_disc_brake, [(55, 80), (75, 110), (1000, 3000), (2, 20)], 2),
    "srinivas": _published(_srinivas, [(-20, 20)] * 2, 2),
    "viennet4": _published(_viennet4, [(-4, 4)] * 2, 3),
    "xfoil": _real("xfoil", lambda row, cl, cd, **_: (-cl, cd, cd - 0.03), 2, 1, 240),
}
CASES = DEVELOPMENT | FROZEN
HALVES = {"development": DEVELOPMENT, "frozen": FROZEN}
