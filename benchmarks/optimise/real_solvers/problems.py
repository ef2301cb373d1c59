"""Optimisations of real solvers. Settings are chosen on the first half, and the second is run once they are frozen."""

from collections.abc import Callable

import numpy as np

from benchmarks.front.problems import Case, Values
from benchmarks.real_solvers.problems import PROBLEMS as SOLVERS
from benchmarks.real_solvers.programs.common import geometric, linear
from shoalmap.study.space.space import Array

BUDGET = 80
TARIFF = np.array([20, 70, 25, 90, 60, 15])
BAR_GROUPS = np.array([0, 1, 6, 6, 7, 2, 3, 6, 6, 7, 4, 4, 6, 6, 7, 5, 5, 6, 6, 7])
"""The input that sizes each bar of the truss: six for the chords, one for the diagonals and one for the posts."""
BAR_LENGTHS = np.tile([1, 1, 2**0.5, 2**0.5, 1], 4)


def _case(
    solver: str, pose: Callable[..., Values], limits: int, yes_or_no: tuple[int, ...] = (), inputs: Array | None = None
) -> Case:
    """`pose` turns the solver's inputs and outputs into the cost and the excesses. `inputs` says which are shared."""
    columns = np.arange(SOLVERS[solver].dimension) if inputs is None else inputs

    def simulate(row: Array) -> Values:
        outputs = SOLVERS[solver].simulate(row[columns], np.random.default_rng(0))
        return None if outputs is None else pose(row[columns], **outputs)

    return Case(simulate, int(columns.max()) + 1, 1, limits, BUDGET, yes_or_no=yes_or_no)


def _amplifier(row: Array, power: float, gain: float, unity: float, margin: float) -> Values:
    return 1e3 * power, 72 - gain, 5 - unity / 1e6, 45 - margin


def _antenna(row: Array, gain: float, swr: float, front_to_back: float) -> Values:
    return -gain, swr - 2, front_to_back < 10


def _lift_to_drag(row: Array, cl: float, cd: float, **_: float) -> Values:
    return (-cl / cd,)


def _dispatch(row: Array, cost: float, peaking: float) -> Values:
    return cost - TARIFF @ linear(row, 0, 80), peaking > 1e-6


def _bandwidth(row: Array, power: float, gain: float, unity: float, margin: float) -> Values:
    return -unity / 1e6, 1e3 * power - 1.5, gain < 72, margin < 45


def _truss_mass(row: Array, sag: float, stress: float) -> Values:
    return 7850 * BAR_LENGTHS @ geometric(row, 2e-4, 1e-3), stress / 1e6 - 240, 1e3 * sag - 12


def _grid_load(row: Array, v_min: float, losses: float, angle: float) -> Values:
    return -row.sum(), 0.85 - v_min, losses - 30


def _heat_release(row: Array, temperature: float, burnt: float) -> Values:
    """The heat released in a unit of volume and time, but for a constant factor."""
    warming, throughput = temperature - linear(row[0], 300, 800), geometric(row[1], 1, 20) / geometric(row[4], 1, 250)
    return -warming / temperature * throughput, temperature - 1700, burnt < 0.95


DEVELOPMENT = {
    "amplifier": _case("opamp", _amplifier, 3),
    "antenna": _case("yagi", _antenna, 2, (1,)),
    "lift_to_drag": _case("xfoil", _lift_to_drag, 0),
    "dispatch": _case("dispatch", _dispatch, 1, (0,), np.arange(len(TARIFF))),
}
FROZEN = {
    "bandwidth": _case("opamp", _bandwidth, 3, (1, 2)),
    "truss_mass": _case("truss", _truss_mass, 2, (), BAR_GROUPS),
    "grid_load": _case("power_flow_30", _grid_load, 2),
    "heat_release": _case("combustor", _heat_release, 2, (1,)),
}
CASES = DEVELOPMENT | FROZEN
HALVES = {"development": DEVELOPMENT, "frozen": FROZEN}
