"""A peer runs in an environment of its own. It prints each point that it wants, and reads the values back."""

import json
import sys
import time

import numpy as np

TASK = json.loads(sys.argv[1])
"""dimension, objectives, limits, yes_or_no, budget, seed, and the first design."""


def simulate(rows: np.ndarray) -> np.ndarray:
    """The costs, then the excesses over the limits. A crash is a row of NaN."""
    answers = []
    for row in np.atleast_2d(rows):
        print("run", json.dumps([row.tolist(), time.process_time()]), flush=True)
        answers.append(json.loads(input()) or [np.nan] * (TASK["objectives"] + TASK["limits"]))
    return np.array(answers)
