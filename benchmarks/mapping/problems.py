"""The benchmark's problems: the sources' own, and others that each add one difficulty."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem

Columns = Mapping[str, Any]


@dataclass(frozen=True)
class Case:
    """A simulator with a known feasible region. Its functions take whole columns of inputs."""

    inputs: dict[str, Any]
    initial: int
    checkpoints: tuple[int, ...]
    outputs: Callable[[Columns], dict[str, Array]] = lambda _: {}
    limits: dict[str, Any] = field(default_factory=dict)
    p_runs: Callable[[Columns], Array] | None = None
    noise: float = 0.0
    """The deviation of Gaussian noise on every output."""
    replicates: int = 1
    baseline: str | None = None
    """The case whose peer results apply, where they differ only in outputs that no peer reads."""

    @property
    def problem(self) -> Problem:
        return Problem.parse({"inputs": self.inputs, "limits": self.limits}, "benchmark")

    def feasible(self, columns: Columns) -> Any:
        outputs = self.outputs(columns)
        holds = [limit.holds(outputs[name]) for name, limit in self.problem.limits.items()]
        return np.all([*holds, self.p_runs(columns) >= 0.5] if self.p_runs else holds, axis=0)

    def p_met(self, columns: Columns) -> Array:
        """The chance that a fresh test finds a point feasible. With one replicate, that test is a single run."""
        if self.replicates > 1:
            return self.feasible(columns) * 1.0
        outputs, chance = self.outputs(columns), self.p_runs(columns) if self.p_runs else 1.0
        for name, limit in self.problem.limits.items():
            value = outputs[name]
            if self.noise:
                chance = chance * (ndtr((limit.upper - value) / self.noise) - ndtr((limit.lower - value) / self.noise))
            else:
                chance = chance * limit.holds(value)
        return chance * 1.0

    def simulate(self, point: Columns, random: np.random.Generator) -> dict[str, float] | None:
        columns = {name: np.array([value]) for name, value in point.items()}
        if self.p_runs and random.random() >= self.p_runs(columns)[0]:
            return None
        return {name: float(value[0] + self.noise * random.normal()) for name, value in self.outputs(columns).items()}


def box(*bounds: tuple[float, float]) -> dict[str, Any]:
    return {f"x{at}": {"low": low, "high": high} for at, (low, high) in enumerate(bounds)}


def cube(dimension: int) -> dict[str, Any]:
    return box(*[(0.0, 1.0)] * dimension)


def unpack(columns: Columns) -> Array:
    return np.array([columns[name] for name in columns if name.startswith("x")], float)


def as_y(function: Callable[[Columns], Array]) -> Callable[[Columns], dict[str, Array]]:
    return lambda columns: {"y": function(columns)}


def branin(columns: Columns) -> Array:
    a, b = unpack(columns)
    return (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hosaki(columns: Columns) -> Array:
    a, b = unpack(columns)
    return (1 - 8 * a + 7 * a**2 - 7 / 3 * a**3 + a**4 / 4) * b**2 * np.exp(-b)


def nowacki(columns: Columns) -> dict[str, Array]:
    breadth, height = unpack(columns)
    force, length, young, shear_modulus, poisson = 5e3, 0.5, 216.62e9, 86.65e9, 0.27
    strong, weak = breadth * height**3 / 12, breadth**3 * height / 12
    return {
        "area": breadth * height,
        "deflection": force * length**3 / (3 * young * strong),
        "bending": 6 * force * length / (breadth * height**2),
        "shear": 1.5 * force / (breadth * height),
        "buckling": 4 / length**2 * np.sqrt(shear_modulus * (strong + weak) * young * weak / (1 - poisson**2)),
    }


def hartmann6(columns: Columns) -> Array:
    steepness = np.array(
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    )
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    distances = (steepness * (unpack(columns).T[:, None] - centres) ** 2).sum(axis=2)
    return -np.exp(-distances) @ [1.0, 1.2, 3.0, 3.2]


def ten_inputs(columns: Columns) -> Array:
    u = unpack(columns)
    return 1.5 * u[0] * u[1] + (u[2] - 0.3) ** 2 + 0.5 * np.sin(3 * u[3]) + 0.06 * u[4:].sum(axis=0)


def unrelated(columns: Columns) -> dict[str, Array]:
    """Outputs that say nothing about the crashes."""
    x = unpack(columns)
    return {"slope": x[-1] - 0.5 * x[0], "wave": np.sin(x[0] + 0.4 * x[-1]), "hash": np.sin(1e4 * x.sum(axis=0))}


def borehole(columns: Columns) -> Array:
    well, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity = unpack(columns)
    ratio = np.log(reach / well)
    resistance = 1 + 2 * length * upper_flow / (ratio * well**2 * conductivity) + upper_flow / lower_flow
    return 2 * np.pi * upper_flow * (upper_head - lower_head) / (ratio * resistance)


def four_branches(columns: Columns) -> Array:
    """A series system from reliability analysis: the least of four smooth margins."""
    a, b = unpack(columns)
    bowl, along = 3 + 0.1 * (a - b) ** 2, (a + b) / np.sqrt(2)
    return np.min([bowl - along, bowl + along, a - b + 6 / np.sqrt(2), b - a + 6 / np.sqrt(2)], axis=0)


def ishigami(columns: Columns) -> Array:
    a, b, c = unpack(columns)
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def pocket(columns: Columns) -> Array:
    a, b, c, d = unpack(columns)
    return np.sqrt(0.02 + (a - 0.7) ** 2 + 2 * (b - a**2) ** 2 + (c - 0.3 - 0.3 * d) ** 2 + 0.5 * (d - 0.6) ** 2)


def camel(columns: Columns) -> Array:
    a, b = unpack(columns)
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def plates(columns: Columns) -> Array:
    stiffness = np.select([columns["metal"] == "steel", columns["metal"] == "titanium"], [2.1, 1.1], 0.7)
    span, load = unpack(columns)
    return (0.3 + load) * (1 + span) ** 3 / (stiffness * (1 + columns["ribs"].astype(float)))


def twenty_inputs(columns: Columns) -> Array:
    u = unpack(columns)
    return np.exp(u[3] * u[7]) + np.sin(4 * u[11]) * u[16] + 0.6 * u[0] + 0.02 * u.sum(axis=0)


def courant(columns: Columns) -> Array:
    step, cell, speed, swirl = unpack(columns)
    return step * speed * (1 + 0.4 * np.sin(5 * swirl)) / cell


def solver(columns: Columns) -> dict[str, Array]:
    step, cell, speed, swirl = unpack(columns)
    return {"courant": courant(columns), "hours": 1 / (step * cell) + 4 * swirl, "drag": speed**2 + swirl - cell}


def tilted_ball(columns: Columns) -> Array:
    a, b, c, d = unpack(columns)[:4]
    return (a + b - 1.1) ** 2 + 0.8 * (b - c) ** 2 + 0.5 * np.abs(d - 0.4)


def gusts(columns: Columns) -> Array:
    wind, turbulence, yaw = unpack(columns)
    return 1 / (1 + np.exp(14 * (turbulence * (0.4 + np.exp(-12 * (wind - 0.4) ** 2)) + 0.15 * yaw - 0.65)))


BEAM_LIMITS = {
    "area": {"max": 0.0025},
    "deflection": {"max": 0.005},
    "bending": {"max": 240e6},
    "shear": {"max": 120e6},
    "buckling": {"min": 1e4},
}
BOREHOLE = box(
    (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)
)
SOLVER = box((0.1, 1), (0.2, 1), (0.5, 2), (0, 1))
PLATES = {
    **cube(2),
    "ribs": {"low": 1, "high": 8, "integer": True},
    "metal": {"choices": ["steel", "titanium", "alloy"]},
}
CRASH_BRANIN = Case(box((-5, 10), (0, 15)), 12, (30, 50, 92), p_runs=lambda x: branin(x) <= 14)
CRASH_10D = Case(cube(10), 60, (100, 150, 200), p_runs=lambda x: ten_inputs(x) <= 1.46)

LIMITS = {
    "branin": Case(box((-9, 14), (-7, 14)), 6, (20, 30), as_y(branin), {"y": {"max": 8}}),
    "hosaki": Case(box((0, 10), (0, 10)), 6, (20, 30, 50), as_y(hosaki), {"y": {"max": -1}}),
    "nowacki": Case(box((0.01, 0.05), (0.02, 0.25)), 6, (10, 15, 30), nowacki, BEAM_LIMITS),
    "hartmann6": Case(cube(6), 30, (60, 100, 150), as_y(hartmann6), {"y": {"max": -0.5}}),
}
LABELS = {"crash_branin": CRASH_BRANIN, "crash_10d": CRASH_10D}
SIGNS = {
    "sign_branin": replace(CRASH_BRANIN, outputs=as_y(branin), baseline="crash_branin"),
    "sign_10d": replace(CRASH_10D, outputs=as_y(ten_inputs), baseline="crash_10d"),
}
USELESS = {
    "useless_branin": replace(CRASH_BRANIN, outputs=unrelated, baseline="crash_branin"),
    "useless_10d": replace(CRASH_10D, outputs=unrelated, baseline="crash_10d"),
}
OTHERS = {
    "crash_and_limit": Case(SOLVER, 16, (40, 70), solver, {"hours": {"max": 8}}, lambda x: courant(x) <= 1.5),
    "two_sided": Case(BOREHOLE, 16, (25, 50), as_y(borehole), {"y": {"min": 60, "max": 90}}),
    "kinked": Case(box((-6, 6), (-6, 6)), 8, (30, 60), as_y(four_branches), {"y": {"min": 0}}),
    "one_percent": Case(cube(4), 12, (30, 60), as_y(pocket), {"y": {"max": 0.255}}),
    "noisy": Case(box((-2, 2), (-1, 1)), 8, (40, 80), as_y(camel), {"y": {"max": 0.5}}, noise=0.15),
    "mixed_inputs": Case(PLATES, 15, (30, 60), as_y(plates), {"y": {"max": 0.5}}),
    "twenty_inputs": Case(cube(20), 40, (60, 100), as_y(twenty_inputs), {"y": {"max": 1.7}}),
    "wavy": Case(box(*[(-np.pi, np.pi)] * 3), 12, (50, 90), as_y(ishigami), {"y": {"min": 6}}),
    "crash_kinked": Case(cube(5), 25, (70, 130), p_runs=lambda x: tilted_ball(x) <= 0.35),
    "crash_flaky": Case(
        cube(2), 12, (50, 100), p_runs=lambda x: 0.9 * (hosaki({"x0": 4 * x["x0"], "x1": 5 * x["x1"]}) < -0.7)
    ),
    "crash_by_seed": Case(cube(3), 16, (120, 240), p_runs=gusts, replicates=3),
}
CASES = LIMITS | LABELS | SIGNS | USELESS | OTHERS
