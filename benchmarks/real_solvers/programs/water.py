"""A water network in EPANET. The least pressure and the greatest speed have kinks, and flows can reverse."""

import tempfile
from pathlib import Path

from numpy.random import Generator
from wntr.epanet.toolkit import ENepanet
from wntr.epanet.util import EN

from benchmarks.real_solvers.programs.common import Outputs, geometric
from shoalmap.study.space.space import Array

SIDE = 3
PIPES = [(at, at + 1) for at in range(SIDE**2) if (at + 1) % SIDE] + [(at, at + SIDE) for at in range(SIDE**2 - SIDE)]


def mains(u: Array, _: Generator) -> Outputs:
    """A square of streets on a slope, fed at one corner: the bore of each of its 12 pipes."""
    deck = [
        "[RESERVOIRS]",
        "n0 60",
        "[JUNCTIONS]",
        *(f"n{at} {at * 7 % 20} {6 + at % 4 * 3}" for at in range(1, SIDE**2)),
    ]
    bores = zip(PIPES, geometric(u, 100, 300), strict=True)
    deck += ["[PIPES]", *(f"p{start}-{end} n{start} n{end} 600 {bore:.6f} 120" for (start, end), bore in bores)]
    deck += ["[OPTIONS]", "Units LPS", "Accuracy 0.00001", "[END]\n"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mains.inp").write_text("\n".join(deck))
        solver = ENepanet()
        solver.ENopen(*(f"{folder}/mains.{kind}" for kind in ("inp", "rpt", "bin")))
        solver.ENopenH()
        solver.ENinitH(0)
        solver.ENrunH()
        pressures = [solver.ENgetnodevalue(at, EN.PRESSURE) for at in range(1, SIDE**2)]
        speeds = [solver.ENgetlinkvalue(at + 1, EN.VELOCITY) for at in range(len(PIPES))]
        solver.ENcloseH()
        solver.ENclose()
    return {"pressure": min(pressures), "speed": max(speeds)}
