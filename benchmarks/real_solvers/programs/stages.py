"""A transistor stage in ngspice."""

import re

from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, run
from shoalmap.study.space.space import Array

RANGES = {"upper": (3e4, 1.5e5), "lower": (8e3, 4e4), "load": (2e3, 1e4), "emitter": (400, 2e3), "bare": (20, 200)}
RANGES |= {"bypass": (5e-6, 1e-4)}
DECK = """common-emitter stage
.model q npn is=1e-14 bf=150 vaf=80 cjc=4p cje=12p tf=400p rb=20
vcc supply 0 12
vin source 0 dc 0 ac 1 sin(0 0.05 1k)
rsource source feed 600
cin feed base 10u
rupper supply base {upper}
rlower base 0 {lower}
rload supply out {load}
q1 out base leg q
rbare leg foot {bare}
remitter foot 0 {emitter}
cbypass foot 0 {bypass}
.control
tran 20u 4m
fourier 1k v(out)
ac lin 3 99 101
meas ac gain find vdb(out) at=100
.endc
.end
"""


def preamp(u: Array, _: Generator) -> Outputs:
    """Five resistors and a capacitor of one stage. Its distortion leaps where the transistor clips, at either end."""
    values = {name: geometric(share, *span) for share, (name, span) in zip(u, RANGES.items(), strict=True)}
    printed = run(["ngspice", "-b"], {}, DECK.format(**values))
    gain, distortion = re.search(r"^gain\s*=\s*(\S+)", printed, re.M), re.search(r"THD:\s*(\S+)", printed)
    return {"gain": float(gain[1]), "distortion": float(distortion[1])} if gain and distortion else None
