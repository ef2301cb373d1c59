"""The problems. Settings are chosen on the first half, and the second is run only once they are frozen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.random import Generator

from benchmarks.mapping.problems import cube
from benchmarks.real_solvers.programs.common import Outputs
from shoalmap.study.space.space import Array
from shoalmap.study.spec.problem import Problem

PROGRAMS = Path(__file__).with_name("programs")


@dataclass(frozen=True)
class Posed:
    """A solver on the unit cube, and the limits on its outputs."""

    solver: str
    """A module of programs/ and its function. It is imported only when it has to run."""
    dimension: int
    checkpoints: tuple[int, ...]
    limits: dict[str, Any] = field(default_factory=dict)
    scattered: bool = False
    """Whether runs also fail here and there inside the good region, so that the error has a floor."""
    test_points: int = 4096

    @property
    def keys(self) -> dict[str, Any]:
        return {"inputs": cube(self.dimension), "limits": self.limits, "initial": 4 * self.dimension}

    @property
    def problem(self) -> Problem:
        return Problem.parse(self.keys, "benchmark")

    @property
    def sources(self) -> list[Path]:
        return [PROGRAMS / "common.py", PROGRAMS / f"{self.solver.split('.')[0]}.py"]

    @property
    def simulate(self) -> Callable[[Array, Generator], Outputs]:
        module, function = self.solver.split(".")
        return getattr(import_module(f"benchmarks.real_solvers.programs.{module}"), function)


AMPLIFIER = {"gain": {"min": 72}, "unity": {"min": 5e6}, "margin": {"min": 45}, "power": {"max": 1.5e-3}}
EXHAUST = {"temperature": {"min": 1550}, "nitric_oxide": {"max": 1500}, "monoxide": {"max": 5000}}
DEVELOPMENT = {
    "ignition": Posed("flames.ignition", 4, (40, 80), {"delay": {"min": 2e-4, "max": 5e-3}}),
    "opamp": Posed("circuits.opamp", 6, (60, 120), AMPLIFIER),
    "power_flow_30": Posed("grids.thirty_buses", 5, (48, 100)),
    "dispatch": Posed("schedules.dispatch", 12, (80, 140), {"cost": {"max": 12_000}}),
    "yagi": Posed("antennas.yagi", 7, (60, 120), {"swr": {"max": 2}, "front_to_back": {"min": 10}}),
    "xfoil": Posed("aerofoils.section", 5, (60, 120), {"cl": {"min": 0.8}, "cd": {"max": 0.02}}, True, 1024),
    "xfoil_converges": Posed("aerofoils.section", 5, (60, 120), {}, True, 1024),
    "planets": Posed("orbits.planets", 3, (60, 120), {}, True),
    "combustor": Posed("flames.combustor", 5, (48, 100), {"burnt": {"min": 0.9}, "temperature": {"max": 1900}}),
    "truss": Posed("structures.truss", 20, (100, 160), {"stress": {"max": 2.4e8}, "sag": {"max": 0.012}}),
    "power_flow_57": Posed("grids.fifty_seven_buses", 10, (60, 120), {"v_min": {"min": 0.75}}),
    "heat_pump": Posed("cycles.heat_pump", 6, (40, 80), {"cop": {"min": 2.5}, "discharge": {"max": 440}}),
    "comet": Posed("orbits.comet", 2, (40, 80), {"drift": {"max": 1e-4}}, True),
    "flap": Posed("aerofoils.flap", 4, (48, 100), {"cl": {"min": 0.7}, "cd": {"max": 0.025}}, True, 1024),
    "arm": Posed("robots.arm", 4, (60, 120), {}, True),
    "ladder": Posed("circuits.ladder", 7, (60, 120), {"passed": {"min": -0.7}, "stopped": {"max": -39}}),
    "mast": Posed("structures.mast", 8, (60, 120), {"buckling": {"min": 4}, "mass": {"max": 200}}),
    "crate": Posed("robots.crate", 5, (48, 100), {"tilt": {"max": 45}, "travel": {"min": 0.2}}),
    "mains": Posed("water.mains", 12, (80, 140), {"pressure": {"min": 28}, "speed": {"max": 1.8}}),
    "burner": Posed("flames.burner", 5, (40, 80), EXHAUST),
    "reflex": Posed("aerofoils.reflex", 5, (60, 120), {"cd": {"max": 0.018}, "cm": {"min": -0.07}}, True, 1024),
}
FROZEN = {
    "preamp": Posed("stages.preamp", 6, (60, 120), {"gain": {"min": 20}, "distortion": {"max": 8}}),
    "frame": Posed("towers.frame", 10, (60, 120), {"drift": {"max": 0.012}, "mass": {"max": 7000}}, False, 2048),
    "congestion": Posed("lines.congestion", 8, (60, 120), {"loading": {"max": 0.95}, "v_min": {"min": 0.96}}),
    "rankine": Posed("boilers.rankine", 6, (40, 80), {"efficiency": {"min": 0.33}, "wetness": {"max": 0.1}}),
    "balance": Posed("carts.balance", 5, (48, 100), {"travel": {"max": 1}}),
    "inverted_vee": Posed("dipoles.inverted_vee", 4, (40, 80), {"swr": {"max": 2.5}}),
    "power_flow_39": Posed("grids.new_england", 6, (60, 120)),
    "binary": Posed("orbits.binary", 3, (60, 120), {}, True),
}
PROBLEMS = DEVELOPMENT | FROZEN
HALVES = {"development": DEVELOPMENT, "frozen": FROZEN}
