"""The loading of a network's lines, in PYPOWER."""

import warnings

import numpy as np
from numpy.random import Generator
from pypower import api

from benchmarks.real_solvers.programs.common import Outputs, linear
from shoalmap.study.space.space import Array


def congestion(u: Array, _: Generator) -> Outputs:
    """The 24-bus reliability test system: the loads of four areas, and the output of four groups of generators."""
    network = api.case24_ieee_rts()
    for buses, factor in zip(np.array_split(network["bus"], 4), linear(u[:4], 0.7, 1.4), strict=True):
        buses[:, 2:4] *= factor
    for units, factor in zip(np.array_split(network["gen"], 4), linear(u[4:], 0.5, 1.3), strict=True):
        units[:, 1] *= factor
    with warnings.catch_warnings(action="ignore"):
        solved, converged = api.runpf(network, api.ppoption(VERBOSE=0, OUT_ALL=0))
    lines = solved["branch"]
    loading = np.hypot(lines[:, 13], lines[:, 14]) / lines[:, 5]
    return {"loading": loading.max(), "v_min": solved["bus"][:, 7].min()} if converged else None
