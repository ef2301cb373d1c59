"""XFOIL's viscous analysis, which fails past stall and at scattered points before it."""

import re

import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear, run
from shoalmap.study.space.space import Array

CHORD = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2
ITERATION = re.compile(r"(\d+)\s+rms:\s*(\S+).*?CL =\s*(\S+)\s+Cm =\s*(\S+)\s+CD =\s*(\S+)", re.S)


def section(u: Array, _: Generator) -> Outputs:
    """A four-digit NACA section: camber, its position, thickness, incidence and Reynolds number."""
    camber, crest = linear(u[0], 0, 0.07), linear(u[1], 0.2, 0.6)
    line = camber * (1 - ((CHORD - crest) / np.where(crest > CHORD, crest, 1 - crest)) ** 2)
    return _analyse(line, linear(u[2], 0.06, 0.2), linear(u[3], -2, 18), geometric(u[4], 5e4, 3e6))


def flap(u: Array, _: Generator) -> Outputs:
    """A symmetric section with a plain flap: its hinge and angle, then incidence and Reynolds number."""
    line = -np.tan(np.radians(linear(u[1], -5, 20))) * np.maximum(CHORD - linear(u[0], 0.6, 0.85), 0)
    return _analyse(line, 0.12, linear(u[2], -4, 12), geometric(u[3], 1e5, 3e6))


def reflex(u: Array, _: Generator) -> Outputs:
    """A section for a tailless wing: camber, how far its tail turns up, thickness, incidence and Reynolds number."""
    line = linear(u[0], 0, 0.3) * CHORD * (1 - CHORD) * (1 - linear(u[1], 0, 1.5) * CHORD)
    return _analyse(line, linear(u[2], 0.08, 0.16), linear(u[3], 0, 14), geometric(u[4], 1e5, 2e6))


def _analyse(line: Array, thickness: float, incidence: float, reynolds: float) -> Outputs:
    half = 5 * thickness * (0.2969 * np.sqrt(CHORD) + np.polyval([-0.1015, 0.2843, -0.3516, -0.126, 0], CHORD))
    outline = [*zip(CHORD, line + half, strict=True)][::-1] + [*zip(CHORD, line - half, strict=True)][1:]
    shape = "foil\n" + "".join(f"{x:.12f} {y:.12f}\n" for x, y in outline)
    typed = f"PLOP\nG\n\nLOAD foil.dat\nPANE\nOPER\nVISC {reynolds:.0f}\nITER 40\nALFA {incidence:.5f}\n\nQUIT\n"
    # Debian's build traps after printing its answer. The backtrace would take longer than the analysis.
    printed = run(["env", "GFORTRAN_ERROR_BACKTRACE=0", "xfoil"], {"foil.dat": shape}, typed)
    try:
        steps, residual, lift, moment, drag = map(float, ITERATION.findall(printed)[-1])
    except IndexError, ValueError:
        return None
    return {"cl": lift, "cd": drag, "cm": moment, "steps": steps} if residual < 1e-4 else None
