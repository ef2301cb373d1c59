"""A steam cycle from CoolProp's equations of state."""

from CoolProp import CoolProp
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear
from shoalmap.study.space.space import Array


def rankine(u: Array, _: Generator) -> Outputs:
    """Boiler pressure and temperature, reheat pressure and temperature, condenser pressure, turbine efficiency."""
    water, high, low = CoolProp.AbstractState("HEOS", "Water"), geometric(u[0], 4e6, 2e7), geometric(u[4], 4e3, 4e4)
    middle = high * linear(u[2], 0.1, 0.7)

    def expand(start: float, temperature: float, end: float) -> tuple[float, float, float]:
        """The enthalpy before and after, and the share of water at the end."""
        water.update(CoolProp.PT_INPUTS, start, temperature)
        before = water.hmass()
        water.update(CoolProp.PSmass_INPUTS, end, water.smass())
        after = before - linear(u[5], 0.75, 0.93) * (before - water.hmass())
        water.update(CoolProp.HmassP_INPUTS, after, end)
        return before, after, 1 - water.Q() if 0 <= water.Q() <= 1 else 0.0

    try:
        first, second = expand(high, linear(u[1], 650, 850), middle), expand(middle, linear(u[3], 620, 850), low)
        water.update(CoolProp.PQ_INPUTS, low, 0)
    except ValueError:
        return None
    pumping = (high - low) / water.rhomass()
    heat = first[0] - water.hmass() - pumping + second[0] - first[1]
    work = first[0] - first[1] + second[0] - second[1] - pumping
    return {"efficiency": work / heat, "wetness": max(first[2], second[2])}
