"""Newton's AC power flow in PYPOWER, which diverges when a network cannot carry its loads."""

import warnings

import numpy as np
from numpy.random import Generator
from pypower import api

from benchmarks.real_solvers.programs.common import Outputs, linear
from shoalmap.study.space.space import Array


def thirty_buses(u: Array, _: Generator) -> Outputs:
    return _solve(api.case30(), linear(u, 0.5, 6))


def fifty_seven_buses(u: Array, _: Generator) -> Outputs:
    return _solve(api.case57(), linear(u, 0.3, 2.6))


def new_england(u: Array, _: Generator) -> Outputs:
    return _solve(api.case39(), linear(u, 0.5, 1.9))


def _solve(network: dict[str, Array], factors: Array) -> Outputs:
    """Each factor scales the loads of one block of buses."""
    for buses, factor in zip(np.array_split(network["bus"], len(factors)), factors, strict=True):
        buses[:, 2:4] *= factor
    with warnings.catch_warnings(action="ignore"):
        solved, converged = api.runpf(network, api.ppoption(VERBOSE=0, OUT_ALL=0))
    if not converged:
        return None
    voltages, angles = solved["bus"][:, 7:9].T
    return {"v_min": voltages.min(), "losses": solved["branch"][:, [13, 15]].sum(), "angle": np.ptp(angles)}
