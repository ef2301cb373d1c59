"""EGObox's expected improvement, or that of the hypervolume, with its model of where runs fail."""

from functools import partial

import egobox
import numpy as np
from pipe import TASK, simulate

optimiser = egobox.Egor if TASK["objectives"] == 1 else partial(egobox.Belfegor, n_obj=TASK["objectives"])
optimiser(
    [[0.0, 1.0]] * TASK["dimension"],
    n_cstr=TASK["limits"],
    x_doe=np.array(TASK["design"]),
    failsafe_strategy=egobox.FailsafeStrategy.VIABILITY,
    seed=TASK["seed"],
).minimize(simulate, max_iters=2 * TASK["budget"])
