"""Orbits in REBOUND."""

import numpy as np
import rebound
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear
from shoalmap.study.space.space import Array


def planets(u: Array, random: Generator) -> Outputs:
    """Three planets at random phases: their mass, spacing and eccentricity. A close encounter ends the run."""
    mass, spacing = geometric(u[0], 1e-5, 1e-3), linear(u[1], 1.1, 1.7)
    system = rebound.Simulation()
    system.add(m=1)
    for at, (phase, pericentre) in enumerate(random.uniform(0, 2 * np.pi, (3, 2))):
        system.add(m=mass, a=spacing**at, e=linear(u[2], 0, 0.15), l=phase, pomega=pericentre)
    system.move_to_com()
    system.integrator, system.dt, system.exit_min_distance = "whfast", 0.2, 2 * (mass / 3) ** (1 / 3)
    try:
        system.integrate(2 * np.pi * 200)
    except rebound.Encounter:
        return None
    return {"eccentricity": max(orbit.e for orbit in system.orbits())}


def comet(u: Array, _: Generator) -> Outputs:
    """The leapfrog's energy error, from its step and the eccentricity. A run that ends near the star is an outlier."""
    system = rebound.Simulation()
    system.add(m=1)
    system.add(m=1e-6, a=1, e=linear(u[1], 0.1, 0.95), f=np.pi)
    system.integrator, system.dt = "leapfrog", geometric(u[0], 0.005, 0.2)
    energy = system.energy()
    system.integrate(200.0)
    return {"drift": abs(system.energy() / energy - 1)}


def binary(u: Array, random: Generator) -> Outputs:
    """A planet that may escape from two stars, at random phases: their mass ratio and eccentricity, its distance."""
    share, system = linear(u[0], 0.05, 0.5), rebound.Simulation()
    phases = random.uniform(0, 2 * np.pi, 2)
    system.add(m=1 - share)
    system.add(m=share, a=1, e=linear(u[1], 0, 0.6), l=phases[0])
    system.add(m=0, a=linear(u[2], 1.6, 4.5), l=phases[1])
    system.move_to_com()
    system.integrator, system.dt, system.exit_max_distance = "whfast", 0.15, 15
    try:
        system.integrate(2 * np.pi * 400)
    except rebound.Escape:
        return None
    return {"eccentricity": system.orbits()[1].e}
