"""A wire antenna over the ground, in NEC-2."""

import numpy as np
from numpy.random import Generator

from benchmarks.real_solvers.programs.common import Outputs, geometric, linear, run
from shoalmap.study.space.space import Array


def inverted_vee(u: Array, _: Generator) -> Outputs:
    """Each arm's length and droop, the height and the wire's radius. The standing wave ratio is the band's worst."""
    arm, droop, top = linear(u[0], 4.8, 5.4), np.radians(linear(u[1], 0, 55)), linear(u[2], 5, 14)
    radius, reach, end = geometric(u[3], 0.001, 0.02), 0.15 + arm * np.cos(droop), top - arm * np.sin(droop)
    ends = [(1, -0.15, top, 0.15, top), (9, 0.15, top, reach, end), (9, -0.15, top, -reach, end)]
    wires = [
        f"GW {tag} {parts} {x:.5f} 0 {z:.5f} {to_x:.5f} 0 {to_z:.5f} {radius:.6f}"
        for tag, (parts, x, z, to_x, to_z) in enumerate(ends, 1)
    ]
    cards = ["CE", *wires, "GE 1", "GN 1", "EX 0 1 1 0 1 0", "FR 0 3 0 0 13.9 0.2", "XQ", "EN\n"]
    text = run(["nec2c", "-i", "deck", "-o", "result"], {"deck": "\n".join(cards)}, result="result")
    feeds = [part.splitlines()[3].split() for part in text.split("ANTENNA INPUT PARAMETERS")[1:]]
    impedances = np.array([complex(float(feed[6]), float(feed[7])) for feed in feeds])
    reflected = np.abs((impedances - 50) / (impedances + 50)).max()
    return {"swr": (1 + reflected) / (1 - reflected)}
