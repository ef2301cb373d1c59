"""A shear building in CalculiX."""

import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, run
from shoalmap.study.space.space import Array

STOREYS = 5


def frame(u: Array, _: Generator) -> Outputs:
    """A steel frame in wind: the depth of each storey's columns and of its beam. The worst storey sets the drift."""
    deck = ["*MATERIAL,NAME=STEEL", "*ELASTIC", "210e9,0.3", "*NODE,NSET=NODES"]
    deck += [f"{1 + at + 20 * side},{6 * side},{1.75 * at},0" for side in (0, 1) for at in range(2 * STOREYS + 1)]
    deck += [f"{41 + at},3,{3.5 * (at + 1)},0" for at in range(STOREYS)]
    depths = geometric(u, 0.15, 0.4).reshape(STOREYS, 2)
    for at, (column, beam) in enumerate(depths):
        foot = 1 + 2 * at
        deck += [f"*ELEMENT,TYPE=B32R,ELSET=C{at}", *(f"{n},{n},{n + 1},{n + 2}" for n in (foot, foot + 20))]
        deck += [f"*ELEMENT,TYPE=B32R,ELSET=B{at}", f"{41 + at},{foot + 2},{41 + at},{foot + 22}"]
        for part, depth in (("C", column), ("B", beam)):
            deck += [f"*BEAM SECTION,ELSET={part}{at},MATERIAL=STEEL,SECTION=RECT", f"0.05,{depth:.6e}", "0,0,1"]
    deck += ["*BOUNDARY", "1,1,6", "21,1,6", "*STEP", "*STATIC", "*CLOAD"]
    deck += [*(f"{3 + 2 * at},1,2e4" for at in range(STOREYS)), "*NODE PRINT,NSET=NODES", "U", "*END STEP\n"]
    text = run(["ccx", "frame"], {"frame.inp": "\n".join(deck)}, result="frame.dat")
    sway = np.loadtxt(text.split("displacements")[1].splitlines()[1:])[: 2 * STOREYS + 1 : 2, 1]
    return {"drift": np.diff(sway).max() / 3.5, "mass": 7850 * 0.05 * (depths @ [7, 6]).sum()}
