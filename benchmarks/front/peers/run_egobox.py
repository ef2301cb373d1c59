"""EGObox's expected hypervolume improvement, with its model of where runs fail."""

import egobox
import numpy as np
from pipe import TASK, simulate

egobox.Belfegor(
    [[0.0, 1.0]] * TASK["dimension"],
    n_obj=TASK["objectives"],
    n_cstr=TASK["limits"],
    x_doe=np.array(TASK["design"]),
    failsafe_strategy=egobox.FailsafeStrategy.VIABILITY,
    seed=TASK["seed"],
).minimize(simulate, max_iters=2 * TASK["budget"])
