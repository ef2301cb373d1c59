"""A heat pump from CoolProp's equations of state, which have no answer past the critical point."""

from CoolProp import CoolProp
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, linear
from shoalmap.study.space.space import Array


def heat_pump(u: Array, _: Generator) -> Outputs:
    """An R32 cycle: the source and sink temperatures, the exchangers' approach, superheat, subcooling, efficiency."""
    approach = linear(u[2], 2, 15)
    cold, hot = linear(u[0], 250, 295) - approach, linear(u[1], 305, 355) + approach
    fluid = CoolProp.AbstractState("HEOS", "R32")

    def state(pair: int, first: float, second: float) -> tuple[float, float, float, float]:
        fluid.update(pair, first, second)
        return fluid.p(), fluid.T(), fluid.hmass(), fluid.smass()

    try:
        low, high = (state(CoolProp.QT_INPUTS, 1, temperature)[0] for temperature in (cold, hot))
        *_, drawn, entropy = state(CoolProp.PT_INPUTS, low, cold + linear(u[3], 1, 20))
        work = (state(CoolProp.PSmass_INPUTS, high, entropy)[2] - drawn) / linear(u[5], 0.55, 0.9)
        discharge = state(CoolProp.HmassP_INPUTS, drawn + work, high)[1]
        liquid = state(CoolProp.PT_INPUTS, high, hot - linear(u[4], 1, 15))[2]
    except ValueError:
        return None
    return {"cop": (drawn + work - liquid) / work, "discharge": discharge}
