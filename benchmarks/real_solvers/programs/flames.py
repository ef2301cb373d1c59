"""Chemistry in Cantera. Ignition and blow-out are both cliffs."""

from functools import cache

import cantera
import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear
from shoalmap.study.space.space import Array

LONGEST_DELAY = 0.1


@cache
def _gas() -> cantera.Solution:
    return cantera.Solution("h2o2.yaml")


def _mixture(temperature: float, pressure: float, richness: float, steam: float) -> cantera.Solution:
    gas = _gas()
    gas.TPX = temperature, pressure, {"H2": 2 * richness, "O2": 1, "N2": 3.76, "H2O": steam}
    return gas


def ignition(u: Array, _: Generator) -> Outputs:
    """The time to warm by 200 K, from temperature, pressure, richness and steam. Too long a wait gives no result."""
    cold = linear(u[0], 800, 1300)
    gas = _mixture(cold, geometric(u[1], 1e4, 5e6), geometric(u[2], 0.2, 3), linear(u[3], 0, 2))
    reactor = cantera.IdealGasReactor(gas, clone=True)
    network, temperatures, times = cantera.ReactorNet([reactor]), [cold], [0.0]
    while times[-1] < LONGEST_DELAY and temperatures[-1] <= cold + 200:
        times.append(network.step())
        temperatures.append(reactor.T)
    delay = np.interp(cold + 200, temperatures[-2:], times[-2:])
    return {"delay": delay} if delay < LONGEST_DELAY else None


def combustor(u: Array, _: Generator) -> Outputs:
    """A lit stirred reactor, which may blow out: inlet temperature, pressure, richness, steam and residence time."""
    gas = _mixture(linear(u[0], 300, 800), geometric(u[1], 5e4, 1e6), linear(u[2], 0.2, 0.9), linear(u[3], 0, 1.5))
    residence, fuel = geometric(u[4], 2e-5, 5e-3), gas.Y[gas.species_index("H2")]
    inlet, exhaust = cantera.Reservoir(gas, clone=True), cantera.Reservoir(gas, clone=True)
    gas.equilibrate("HP")
    reactor = cantera.IdealGasReactor(gas, clone=True)
    feed = cantera.MassFlowController(inlet, reactor, mdot=reactor.mass / residence)
    cantera.PressureController(reactor, exhaust, primary=feed, K=0.01)
    try:
        cantera.ReactorNet([reactor]).advance(50 * residence)
    except cantera.CanteraError:
        return None
    return {"temperature": reactor.T, "burnt": 1 - reactor.phase.Y[gas.species_index("H2")] / fuel}


@cache
def _methane() -> cantera.Solution:
    return cantera.Solution("gri30.yaml")


def burner(u: Array, _: Generator) -> Outputs:
    """A methane flame's exhaust at equilibrium: inlet temperature, pressure, richness, recycled gas and hydrogen."""
    gas, hydrogen, recycled = _methane(), linear(u[4], 0, 0.6), linear(u[3], 0, 3)
    air = {"O2": 1, "N2": 3.76 + 0.7 * recycled, "CO2": 0.1 * recycled, "H2O": 0.2 * recycled}
    gas.TP = linear(u[0], 300, 900), geometric(u[1], 1e5, 3e6)
    gas.set_equivalence_ratio(linear(u[2], 0.4, 1.3), {"CH4": 1 - hydrogen, "H2": hydrogen}, air)
    gas.equilibrate("HP")
    oxide, monoxide = (1e6 * gas.X[gas.species_index(name)] for name in ("NO", "CO"))
    return {"temperature": gas.T, "nitric_oxide": oxide, "monoxide": monoxide}
