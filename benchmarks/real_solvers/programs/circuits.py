"""Circuits in ngspice. The amplifier's outputs have kinks where a transistor leaves saturation."""

import re

import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, run
from shoalmap.study.space.space import Array

RANGES = {"pair": (2, 60), "mirror": (2, 40), "driver": (10, 300), "sink": (5, 100), "bias": (3, 150), "cc": (0.5, 8)}
DECK = """two-stage amplifier
.model n nmos level=1 vto=0.7 kp=110u lambda=0.04 gamma=0.4 phi=0.7 tox=14n cgso=220p cgdo=220p
.model p pmos level=1 vto=-0.7 kp=50u lambda=0.05 gamma=0.57 phi=0.8 tox=14n cgso=220p cgdo=220p
vdd supply 0 3.3
vin plus 0 dc 1.5 ac 1
lfeedback out minus 1g
cfeedback minus 0 1
ibias supply bias {bias}u
mbias bias bias 0 0 n w=10u l=1u
mtail tail bias 0 0 n w=10u l=1u
mminus left minus tail 0 n w={pair}u l=1u
mplus right plus tail 0 n w={pair}u l=1u
mleft left left supply supply p w={mirror}u l=1u
mright right left supply supply p w={mirror}u l=1u
mdriver out right supply supply p w={driver}u l=1u
msink out bias 0 0 n w={sink}u l=1u
cmiller right out {cc}p
cload out 0 5p
.control
op
let power = -3.3*i(vdd)
print power
ac dec 30 10 10g
let lead = 180 + cph(v(out))*180/pi
meas ac gain find vdb(out) at=10
meas ac unity when vdb(out)=0
meas ac margin find lead when vdb(out)=0
.endc
.end
"""


def opamp(u: Array, _: Generator) -> Outputs:
    """A two-stage Miller amplifier: four widths, the bias current and the compensation capacitor."""
    values = {name: geometric(share, *span) for share, (name, span) in zip(u, RANGES.items(), strict=True)}
    printed = run(["ngspice", "-b"], {}, DECK.format(**values))
    found = dict(re.findall(r"^(gain|unity|margin|power)\s*=\s*(\S+)", printed, re.M))
    return {name: float(value) for name, value in found.items()} if len(found) == 4 else None


def ladder(u: Array, _: Generator) -> Outputs:
    """A low-pass filter's seven parts, each within a quarter of a Chebyshev design. Its worst loss has many kinks."""
    parts = np.array([1.181, 1.423, 2.097, 1.573, 2.097, 1.423, 1.181]) * geometric(u, 0.8, 1.25)
    deck = ["ladder", "v feed 0 ac 2", "rfeed feed n0 1", "rload n3 0 1"]
    deck += [f"c{at} n{at} 0 {value}" for at, value in enumerate(parts[::2])]
    deck += [f"l{at} n{at} n{at + 1} {value}" for at, value in enumerate(parts[1::2])]
    deck += [".control", "ac lin 150 0.002 0.3", "meas ac passed min vdb(n3) from=0.002 to=0.14"]
    deck += ["meas ac stopped find vdb(n3) at=0.25", ".endc", ".end\n"]
    found = re.findall(r"^(passed|stopped)\s*=\s*(\S+)", run(["ngspice", "-b"], {}, "\n".join(deck)), re.M)
    return {name: float(value) for name, value in found}
