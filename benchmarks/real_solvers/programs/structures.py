"""Structures in CalculiX. The truss's greatest stress has a kink wherever another bar takes the lead."""

import re

import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, run
from shoalmap.study.space.space import Array

BAYS = 4
BARS = [(2 * bay + a, 2 * bay + b) for bay in range(BAYS) for a, b in ((1, 3), (2, 4), (1, 4), (2, 3), (3, 4))]


def truss(u: Array, _: Generator) -> Outputs:
    """A cross-braced cantilever with a load at its tip: the area of each of its 20 bars."""
    deck = ["*NODE,NSET=NODES", *(f"{at + 1},{at // 2},{at % 2},0" for at in range(2 * BAYS + 2))]
    deck += ["*MATERIAL,NAME=STEEL", "*ELASTIC", "210e9,0.3"]
    for bar, ((start, end), area) in enumerate(zip(BARS, geometric(u, 2e-4, 1e-3), strict=True), 1):
        deck += [f"*ELEMENT,TYPE=T3D2,ELSET=B{bar}", f"{bar},{start},{end}"]
        deck += [f"*SOLID SECTION,ELSET=B{bar},MATERIAL=STEEL", f"{area:.6e}"]
    deck += ["*ELSET,ELSET=BARS,GENERATE", f"1,{len(BARS)}", "*BOUNDARY", "1,1,2", "2,1,2", "NODES,3,3"]
    deck += ["*STEP", "*STATIC", "*CLOAD", f"{2 * BAYS + 1},2,-2e4"]
    deck += ["*NODE PRINT,NSET=NODES", "U", "*EL PRINT,ELSET=BARS", "S", "*END STEP\n"]
    text = run(["ccx", "truss"], {"truss.inp": "\n".join(deck)}, result="truss.dat")
    moved, stressed = (np.loadtxt(part.splitlines()[1:]) for part in text.split("displacements")[1].split("stresses"))
    return {"sag": -moved[:, 2].min(), "stress": np.abs(stressed[:, 2:5].sum(axis=1)).max()}


def mast(u: Array, _: Generator) -> Outputs:
    """A mast of four sections, each with a width and a depth. It buckles about whichever axis is weaker."""
    deck = ["*NODE,NSET=NODES", *(f"{at + 1},0,0,{at / 2}" for at in range(9))]
    deck += ["*MATERIAL,NAME=STEEL", "*ELASTIC", "210e9,0.3"]
    sides = geometric(u, 0.04, 0.12).reshape(4, 2)
    for part, (width, depth) in enumerate(sides, 1):
        deck += [f"*ELEMENT,TYPE=B32R,ELSET=S{part}", f"{part},{2 * part - 1},{2 * part},{2 * part + 1}"]
        deck += [f"*BEAM SECTION,ELSET=S{part},MATERIAL=STEEL,SECTION=RECT", f"{width:.6e},{depth:.6e}", "1,0,0"]
    deck += ["*BOUNDARY", "1,1,6", "*STEP", "*BUCKLE", "2,1e-5", "*CLOAD", "9,3,-1e4", "*END STEP\n"]
    text = run(["ccx", "mast"], {"mast.inp": "\n".join(deck)}, result="mast.dat")
    factors = re.findall(r"^\s+\d+\s+(\S+E\S+)\s*$", text, re.M)
    return {"buckling": min(map(float, factors)), "mass": 7850 * sides.prod(axis=1).sum()} if factors else None
