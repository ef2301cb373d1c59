"""Test functions from the literature on surrogates and reliability, and a few shapes that solvers often show.

Each is given with its box. Settings are chosen on `PRACTICE`. `UNSEEN` is only ever reported.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

from shoalmap.study.space.space import Array


@dataclass(frozen=True)
class Function:
    """It takes one array for each input."""

    value: Callable[..., Array]
    bounds: Sequence[tuple[float, float]]


PRACTICE: dict[str, Function] = {}
UNSEEN: dict[str, Function] = {}
UNIT = (0.0, 1.0)


def listed(group: dict[str, Function], *bounds: tuple[float, float]) -> Callable[[Callable[..., Array]], Function]:
    return lambda value: group.setdefault(value.__name__, Function(value, bounds))


@listed(PRACTICE, (-2, 2), (-2, 2))
def goldstein_price(a: Array, b: Array) -> Array:
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


@listed(PRACTICE, (-5, 5), (-5, 5))
def himmelblau(a: Array, b: Array) -> Array:
    return (a**2 + b - 11) ** 2 + (a + b**2 - 7) ** 2


@listed(PRACTICE, UNIT, UNIT)
def franke(a: Array, b: Array) -> Array:
    a, b = 9 * a, 9 * b
    hills = 0.75 * exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4) + 0.75 * exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
    return 0.2 * exp(-((a - 4) ** 2) - (b - 7) ** 2) - hills - 0.5 * exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)


@listed(PRACTICE, (-3, 3), (-3, 3))
def peaks(a: Array, b: Array) -> Array:
    middle = 10 * (a / 5 - a**3 - b**5) * exp(-(a**2) - b**2)
    return middle + exp(-((a + 1) ** 2) - b**2) / 3 - 3 * (1 - a) ** 2 * exp(-(a**2) - (b + 1) ** 2)


@listed(PRACTICE, (-4, 7), (-3, 8))
def sinusoidal_margin(a: Array, b: Array) -> Array:
    return 2 + sin(2.5 * a) - (a**2 + 4) * (b - 1) / 20


@listed(PRACTICE, (0, 5), (0, 5))
def sasena(a: Array, b: Array) -> Array:
    return 2 + 0.01 * (b - a**2) ** 2 + (1 - a) ** 2 + 2 * (2 - b) ** 2 + 7 * sin(0.5 * a) * sin(0.7 * a * b)


@listed(PRACTICE, (0.3, 2.5), (0.5, 3))
def resonance(speed: Array, stiffness: Array) -> Array:
    ratio = speed**2 / stiffness
    return speed / sqrt((1 - ratio) ** 2 + 0.06 * ratio)


@listed(PRACTICE, UNIT, UNIT)
def worst_of_three(a: Array, b: Array) -> Array:
    return np.max([2 * (a - 0.2) ** 2 + b - 0.6, 0.9 - a - 1.5 * b + 0.2 * sin(5 * a), 1.4 * a * b - 0.4], axis=0)


@listed(PRACTICE, UNIT, UNIT)
def front(a: Array, b: Array) -> Array:
    return np.tanh(14 * (b - 0.35 - 0.4 * a**2)) + 1.5 * (a - 0.5) ** 2 + 0.8 * a * b - 0.9 * b


@listed(PRACTICE, (-2, 2), (-1, 3))
def banana(a: Array, b: Array) -> Array:
    return 10 * (b - a**2) ** 2 + (1 - a) ** 2


@listed(PRACTICE, UNIT, UNIT, UNIT)
def hartmann3(*x: Array) -> Array:
    steepness = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    return -exp(-(steepness * (np.transpose(x)[:, None] - centres) ** 2).sum(axis=2)) @ [1.0, 1.2, 3.0, 3.2]


@listed(PRACTICE, UNIT, UNIT, UNIT)
def dette_pepelyshev(a: Array, b: Array, c: Array) -> Array:
    return 4 * (a - 2 + 8 * b - 8 * b**2) ** 2 + (3 - 4 * b) ** 2 + 16 * sqrt(c + 1) * (2 * c - 1) ** 2


@listed(PRACTICE, *[(-4.5, 4.5)] * 3)
def styblinski_tang(*x: Array) -> Array:
    return sum(one**4 - 16 * one**2 + 5 * one for one in x) / 2


@listed(PRACTICE, *[UNIT] * 4)
def sobol_g(*x: Array) -> Array:
    return np.prod([(abs(4 * one - 2) + idle) / (1 + idle) for one, idle in zip(x, (0.5, 1, 4, 9), strict=True)], 0)


@listed(PRACTICE, (0.1, 2), (1, 10), (1, 10), (0.1, 2))
def weld_shear(weld: Array, length: Array, height: Array, thickness: Array) -> Array:
    direct, reach = 6000 / (sqrt(2) * weld * length), sqrt(length**2 + (weld + height) ** 2) / 2
    inertia = sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    twist = 6000 * (14 + length / 2) * reach / inertia
    shear = sqrt(direct**2 + direct * twist * length / reach + twist**2)
    return np.maximum(shear / 13_600, 504_000 / (thickness * height**2) / 30_000)


@listed(PRACTICE, *[UNIT] * 5)
def friedman(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


@listed(PRACTICE, *[(-2, 2)] * 4)
def rosenbrock(*x: Array) -> Array:
    return sum(100 * (x[at + 1] - x[at] ** 2) ** 2 + (1 - x[at]) ** 2 for at in range(3))


@listed(PRACTICE, (0.7, 1.3), (0.6, 1.4), (0.05, 0.15), (0.3, 0.7), (0.3, 1.7), (0.3, 1.7))
def oscillator(mass: Array, spring: Array, other: Array, yields: Array, force: Array, duration: Array) -> Array:
    return 3 * yields - abs(2 * force / (spring + other) * sin(sqrt((spring + other) / mass) * duration / 2))


@listed(PRACTICE, *[(0, 3.5)] * 2, *[UNIT] * 3)
def robot_arm(elbow: Array, wrist: Array, first: Array, second: Array, third: Array) -> Array:
    return abs(first + second * exp(1j * elbow) + third * exp(1j * (elbow + wrist)))


@listed(PRACTICE, *[UNIT] * 8)
def two_ridges(*x: Array) -> Array:
    along, across = np.array([[1, -0.8, 0.6, 0, 0.3, 0.2, 0, 0.1], [0.2, 0.7, 0, 1, -0.5, 0, 0.2, 0]]) @ x
    return exp(along) - 2 * along + 1.5 * sin(2.5 * across) + 0.5 * along * across


@listed(UNSEEN, (-2, 2), (-2, 2))
def three_hump_camel(a: Array, b: Array) -> Array:
    return 2 * a**2 - 1.05 * a**4 + a**6 / 6 + a * b + b**2


@listed(UNSEEN, (-1.5, 4), (-3, 4))
def mccormick(a: Array, b: Array) -> Array:
    return sin(a + b) + (a - b) ** 2 - 1.5 * a + 2.5 * b + 1


@listed(UNSEEN, (0.01, 1), (0.01, 1))
def currin(a: Array, b: Array) -> Array:
    rational = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return (exp(-0.5 / b) - 1) * rational


@listed(UNSEEN, UNIT, UNIT)
def gramacy_toy(a: Array, b: Array) -> Array:
    return np.maximum(1.5 - a - 2 * b - 0.5 * sin(2 * pi * (a**2 - 2 * b)), a**2 + b**2 - 1.5)


@listed(UNSEEN, (-2.25, 2.25), (-2.5, 1.75))
def townsend(a: Array, b: Array) -> Array:
    return -(cos((a - 0.1) * b) ** 2) - a * sin(3 * a + b)


@listed(UNSEEN, (-4, 4), (-4, 4))
def beale(a: Array, b: Array) -> Array:
    return (1.5 - a + a * b) ** 2 + (2.25 - a + a * b**2) ** 2 + (2.625 - a + a * b**3) ** 2


@listed(UNSEEN, *[(-1.5, 1.5)] * 3)
def cusp(*x: Array) -> Array:
    return -20 * exp(-0.2 * sqrt(np.mean(np.square(x), axis=0))) - 0.5 * exp(np.mean(cos(pi * np.array(x)), axis=0))


@listed(UNSEEN, (0.01, 1), *[UNIT] * 3)
def park(a: Array, b: Array, c: Array, d: Array) -> Array:
    return a / 2 * (sqrt(1 + (b + c**2) * d / a**2) - 1) + (a + 3 * d) * exp(1 + sin(c))


@listed(UNSEEN, *[(-3, 3)] * 4)
def colville(a: Array, b: Array, c: Array, d: Array) -> Array:
    valleys = 100 * (a**2 - b) ** 2 + (a - 1) ** 2 + (c - 1) ** 2 + 90 * (c**2 - d) ** 2
    return valleys + 10.1 * ((b - 1) ** 2 + (d - 1) ** 2) + 19.8 * (b - 1) * (d - 1)


@listed(UNSEEN, (7, 13), (0.02, 0.12), (0.01, 3), (1, 20), (10, 60))
def spill(mass: Array, diffusion: Array, place: Array, delay: Array, time: Array) -> Array:
    first = exp(-1 / (diffusion * time)) / sqrt(time)
    second = exp(-((2 - place) ** 2) / (4 * diffusion * (time + delay))) / sqrt(time + delay)
    return log(mass * (first + second) / sqrt(diffusion))


@listed(UNSEEN, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300))
def otl_circuit(upper: Array, lower: Array, feedback: Array, collector: Array, other: Array, gain: Array) -> Array:
    base, load = 12 * lower / (upper + lower), gain * (other + 9)
    return ((base + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector) / (load + feedback)


@listed(UNSEEN, (30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296), (340, 360))
def piston(mass: Array, area: Array, volume: Array, spring: Array, pressure: Array, air: Array, gas: Array) -> Array:
    force, energy = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * air / gas
    swept = area / (2 * spring) * (sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * pi * sqrt(mass / (spring + area**2 * energy / swept**2))
