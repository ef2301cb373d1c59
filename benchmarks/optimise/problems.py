"""Published test problems. Each formula returns the objective, then the constraints, which hold at or below 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from shoalmap.study.space.space import Array

STARTS = 5


@dataclass(frozen=True)
class Case:
    name: str
    formula: Callable[..., Sequence[float]]
    low: Sequence[float]
    high: Sequence[float]
    optimum: float
    inside: Sequence[float] | None = None
    """A feasible point, where the feasible share is too small to find one by chance."""
    hidden: bool = True
    """Whether breaking a constraint crashes the run. If not, the constraints are outputs with limits."""

    @property
    def dimension(self) -> int:
        return len(self.low)

    @property
    def crashes(self) -> bool:
        return self.hidden and len(self.evaluate(np.array(self.high))) > 1

    def evaluate(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.array(self.formula(*np.asarray(x, float)))

    def feasible(self, x: Array) -> bool:
        return bool((self.evaluate(x)[1:] <= 0).all())

    def starts(self) -> Array:
        """Feasible points: those on file for HS100, and otherwise uniform draws or the ends of long random walks."""
        if self.name == "hs100":
            return np.loadtxt(Path(__file__).with_name("hs100_starts.csv"), delimiter=",")
        rng = np.random.default_rng(0)
        return np.array([self._draw(rng) for _ in range(STARTS)])

    def _draw(self, rng: np.random.Generator) -> Array:
        if self.inside is None:
            while not self.feasible(x := rng.uniform(self.low, self.high)):
                pass
            return x
        x = np.array(self.inside, float)
        for _ in range(5000):
            step = np.subtract(self.high, self.low) * rng.normal(size=len(x)) * 10 ** rng.uniform(-3, -1)
            if (x + step >= self.low).all() and (x + step <= self.high).all() and self.feasible(x + step):
                x = x + step
        return x


def _hs43(a: float, b: float, c: float, d: float) -> Sequence[float]:
    return (
        a**2 + b**2 + 2 * c**2 + d**2 - 5 * a - 5 * b - 21 * c + 7 * d,
        a**2 + b**2 + c**2 + d**2 + a - b + c - d - 8,
        a**2 + 2 * b**2 + c**2 + 2 * d**2 - a - d - 10,
        2 * a**2 + b**2 + c**2 + 2 * a - b - d - 5,
    )


def _hs65(a: float, b: float, c: float) -> Sequence[float]:
    return (a - b) ** 2 + (a + b - 10) ** 2 / 9 + (c - 5) ** 2, a**2 + b**2 + c**2 - 48


def _hs76(a: float, b: float, c: float, d: float) -> Sequence[float]:
    return (
        a**2 + b**2 / 2 + c**2 + d**2 / 2 - a * c + c * d - a - 3 * b + c - d,
        a + 2 * b + c + d - 5,
        3 * a + b + 2 * c - d - 4,
        1.5 - b - 4 * c,
    )


def _hs100(a: float, b: float, c: float, d: float, e: float, f: float, g: float) -> Sequence[float]:
    first = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2
    return (
        first + 10 * e**6 + 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g,
        2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e - 127,
        7 * a + 3 * b + 10 * c**2 + d - e - 282,
        23 * a + b**2 + 6 * f**2 - 8 * g - 196,
        4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g,
    )


def _hs113(*x: float) -> Sequence[float]:
    a, b, c, d, e, f, g, h, i, j = x
    first = a**2 + b**2 + a * b - 14 * a - 16 * b + (c - 10) ** 2 + 4 * (d - 5) ** 2 + (e - 3) ** 2
    return (
        first + 2 * (f - 1) ** 2 + 5 * g**2 + 7 * (h - 11) ** 2 + 2 * (i - 10) ** 2 + (j - 7) ** 2 + 45,
        4 * a + 5 * b - 3 * g + 9 * h - 105,
        10 * a - 8 * b - 17 * g + 2 * h,
        -8 * a + 2 * b + 5 * i - 2 * j - 12,
        3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c**2 - 7 * d - 120,
        5 * a**2 + 8 * b + (c - 6) ** 2 - 2 * d - 40,
        a**2 + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f,
        (a - 8) ** 2 / 2 + 2 * (b - 4) ** 2 + 3 * e**2 - f - 30,
        -3 * a + 6 * b + 12 * (i - 8) ** 2 - 7 * j,
    )


def _g04(a: float, b: float, c: float, d: float, e: float) -> Sequence[float]:
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    cost = 5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a - 40792.141
    return cost, u - 92, -u, v - 110, 90 - v, w - 25, 20 - w


def _g06(a: float, b: float) -> Sequence[float]:
    return (a - 10) ** 3 + (b - 20) ** 3, 100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81


def _g24(a: float, b: float) -> Sequence[float]:
    return -a - b, b - 2 * a**4 + 8 * a**3 - 8 * a**2 - 2, b - 4 * a**4 + 32 * a**3 - 88 * a**2 + 96 * a - 36


def _truss(a: float, b: float) -> Sequence[float]:
    root = np.sqrt(2)
    shared = root * a**2 + 2 * a * b
    return 100 * (2 * root * a + b), 2 * (root * a + b) / shared - 2, 2 * b / shared - 2, 2 / (a + root * b) - 2


def _spring(wire: float, coil: float, turns: float) -> Sequence[float]:
    return (
        (turns + 2) * coil * wire**2,
        1 - coil**3 * turns / (71785 * wire**4),
        (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4)) + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    )


def _welded_beam(weld: float, length: float, height: float, breadth: float) -> Sequence[float]:
    arm = np.hypot(length, weld + height) / 2
    direct = 6000 / (np.sqrt(2) * weld * length)
    polar = 2 * np.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    twist = 6000 * (14 + length / 2) * arm / polar
    buckling = 4.013 * 30e6 * height * breadth**3 / (6 * 14**2) * (1 - height / 28 * np.sqrt(30 / 48))
    bar = 0.04811 * height * breadth * (14 + length)
    return (
        1.10471 * weld**2 * length + bar,
        np.sqrt(direct**2 + direct * twist * length / arm + twist**2) - 13600,
        6 * 6000 * 14 / (breadth * height**2) - 30000,
        weld - breadth,
        0.10471 * weld**2 + bar - 5,
        4 * 6000 * 14**3 / (30e6 * height**3 * breadth) - 0.25,
        6000 - buckling,
    )


def _speed_reducer(a: float, b: float, c: float, d: float, e: float, f: float, g: float) -> Sequence[float]:
    gears = 0.7854 * a * b**2 * (3.3333 * c**2 + 14.9334 * c - 43.0934)
    return (
        gears - 1.508 * a * (f**2 + g**2) + 7.4777 * (f**3 + g**3) + 0.7854 * (d * f**2 + e * g**2),
        27 / (a * b**2 * c) - 1,
        397.5 / (a * b**2 * c**2) - 1,
        1.93 * d**3 / (b * c * f**4) - 1,
        1.93 * e**3 / (b * c * g**4) - 1,
        np.sqrt((745 * d / (b * c)) ** 2 + 16.9e6) / (110 * f**3) - 1,
        np.sqrt((745 * e / (b * c)) ** 2 + 157.5e6) / (85 * g**3) - 1,
        b * c / 40 - 1,
        5 * b / a - 1,
        a / (12 * b) - 1,
        (1.5 * f + 1.9) / d - 1,
        (1.1 * g + 1.9) / e - 1,
    )


def _rosenbrock(*x: float) -> Sequence[float]:
    return (sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(x)),)


def _beale(a: float, b: float) -> Sequence[float]:
    return (sum((y - a * (1 - b**power)) ** 2 for power, y in ((1, 1.5), (2, 2.25), (3, 2.625))),)


def _powell(a: float, b: float, c: float, d: float) -> Sequence[float]:
    return ((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4,)


def _box(a: float, b: float, c: float) -> Sequence[float]:
    t = np.arange(1, 11) / 10
    return (np.sum((np.exp(-t * a) - np.exp(-t * b) - c * (np.exp(-t) - np.exp(-10 * t))) ** 2),)


def _trid(*x: float) -> Sequence[float]:
    return (np.sum((np.array(x) - 1) ** 2) - np.dot(x[1:], x[:-1]),)


def _zakharov(*x: float) -> Sequence[float]:
    weighted = np.dot(np.arange(1, len(x) + 1), x) / 2
    return (np.dot(x, x) + weighted**2 + weighted**4,)


CRASHING = (
    Case("g06", _g06, [13, 0], [100, 100], -6961.81387558, inside=[15.05, 5]),
    Case("g24", _g24, [0, 0], [3, 4], -5.50801327),
    Case("truss", _truss, [0.01] * 2, [1] * 2, 263.8958434),
    Case("hs65", _hs65, [-4.5, -4.5, -5], [4.5, 4.5, 5], 0.9535288567),
    Case("spring", _spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.0126652328),
    Case("hs43", _hs43, [-5] * 4, [5] * 4, -44),
    Case("hs76", _hs76, [0] * 4, [5] * 4, -4.681818182),
    Case("welded_beam", _welded_beam, [0.125, 0.1, 0.1, 0.1], [2, 10, 10, 2], 1.7248523),
    Case("g04", _g04, [78, 33, 27, 27, 27], [102, 45, 45, 45, 45], -30665.53867),
    Case("hs100", _hs100, [-10] * 7, [10] * 7, 680.6300573),
    Case(
        "speed_reducer",
        _speed_reducer,
        [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5],
        [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5],
        2994.471066,
    ),
    Case("hs113", _hs113, [-10] * 10, [10] * 10, 24.3062091, inside=[2, 3, 5, 5, 1, 2, 7, 3, 6, 10]),
)
SMOOTH = (
    Case("rosenbrock2", _rosenbrock, [-2] * 2, [2] * 2, 0),
    Case("beale", _beale, [0, -1], [4.5, 1], 0),
    Case("box3", _box, [0] * 3, [20] * 3, 0),
    Case("powell4", _powell, [-4] * 4, [5] * 4, 0),
    Case("zakharov5", _zakharov, [-5] * 5, [10] * 5, 0),
    Case("rosenbrock6", _rosenbrock, [0] * 6, [2] * 6, 0),
    Case("trid10", _trid, [-100] * 10, [100] * 10, -210),
    *(
        replace(case, name=f"{case.name}_limits", hidden=False)
        for case in CRASHING
        if case.name in ("spring", "hs43", "welded_beam", "g04", "hs100", "hs113")
    ),
)
CASES = {case.name: case for case in (*CRASHING, *SMOOTH)}
