"""A linear programme in HiGHS, through SciPy. Its cost has kinks, and an infeasible one gives no result."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import LinearConstraint, milp

from benchmarks.real_solvers.programs.common import Outputs, linear
from shoalmap.study.space.space import Array

PRICES, CAPACITIES, RAMPS = np.array([[10, 35, 120], [60, 30, 15], [6, 12, 15]])
STORE = 8


def dispatch(u: Array, _: Generator) -> Outputs:
    """Three ramp-limited plants and a store meet the demand of each period, at the least cost."""
    periods = len(u)
    demand = 55 + 20 * np.sin(np.linspace(0, np.pi, periods)) + linear(u, -40, 40)
    supplied = np.tri(periods) @ np.tile(np.eye(periods), len(PRICES))
    changes, ramps = np.kron(np.eye(len(PRICES)), np.diff(np.eye(periods), axis=0)), np.repeat(RAMPS, periods - 1)
    rules = [
        LinearConstraint(supplied, demand.cumsum() - STORE, demand.cumsum() + STORE),
        LinearConstraint(changes, -ramps, ramps),
    ]
    found = milp(np.repeat(PRICES, periods), constraints=rules, bounds=(0, np.repeat(CAPACITIES, periods)))
    return {"cost": found.fun, "peaking": found.x[-periods:].sum()} if found.success else None
