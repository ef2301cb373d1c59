"""A Yagi antenna in NEC-2. It has resonances, and the ratio of front to back has spikes."""

import re

from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, linear, run
from shoalmap.study.space.space import Array


def yagi(u: Array, _: Generator) -> Outputs:
    """The lengths of a reflector, a driven element and two directors, then their three spacings, in wavelengths."""
    lengths = [linear(u[0], 0.47, 0.54), linear(u[1], 0.44, 0.49), *linear(u[2:4], 0.39, 0.46)]
    places = [0, *linear(u[4:], 0.12, 0.32).cumsum()]
    wires = [
        f"GW {tag} 9 {x:.6f} {-length / 2:.6f} 0 {x:.6f} {length / 2:.6f} 0 0.002"
        for tag, (x, length) in enumerate(zip(places, lengths, strict=True), 1)
    ]
    cards = ["CE", *wires, "GE 0", "EX 0 2 5 0 1 0", "FR 0 1 0 0 299.8 0", "RP 0 1 2 1000 90 0 0 180", "EN\n"]
    text = run(["nec2c", "-i", "deck", "-o", "result"], {"deck": "\n".join(cards)}, result="result")
    feed = text.split("ANTENNA INPUT PARAMETERS")[1].splitlines()[3].split()
    impedance = complex(float(feed[6]), float(feed[7]))
    reflected = abs((impedance - 50) / (impedance + 50))
    front, back = map(float, re.findall(r"^\s+90\.00\s+(?:0|180)\.00\s+\S+\s+\S+\s+(\S+)", text, re.M))
    return {"swr": (1 + reflected) / (1 - reflected), "gain": front, "front_to_back": front - back}
