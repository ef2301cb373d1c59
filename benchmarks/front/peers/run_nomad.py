"""NOMAD with its default settings, from the first point of the design. A crash is a failed evaluation."""

import numpy as np
import PyNomad
from pipe import TASK, simulate


def blackbox(point):
    (values,) = simulate(np.array([point.get_coord(at) for at in range(point.size())]))
    point.setBBO(" ".join(map(repr, values.tolist())).encode())
    return int(np.isfinite(values).all())


# Its guide asks for the extreme barrier on a yes-or-no limit, and the progressive one otherwise.
barriers = [" EB" if at in TASK["yes_or_no"] else " PB" for at in range(TASK["limits"])]
settings = ["BB_OUTPUT_TYPE OBJ" + "".join(barriers), f"SEED {TASK['seed'] + 1}", "DISPLAY_DEGREE 0"]
PyNomad.optimize(blackbox, TASK["design"][0], [0.0] * TASK["dimension"], [1.0] * TASK["dimension"], settings)
