"""Time and memory of a large study, each in a fresh process."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pandas as pd

from benchmarks.mapping.problems import CRASH_10D, Columns, ten_inputs, unrelated
from benchmarks.mapping.tables import table
from shoalmap.acquisitions.learner import Learner
from shoalmap.study.space.space import Array


def _outputs(columns: Columns) -> dict[str, Array]:
    return {"y": ten_inputs(columns), **unrelated(columns)}


STUDIES = {
    "crashes, labels only": CRASH_10D,
    "crashes, a warning sign and two limits": replace(
        CRASH_10D, outputs=_outputs, limits={"slope": {"max": 0.6}, "wave": {"min": 0.3}}
    ),
}


def _measure(title: str, runs: int, predicted: int) -> list[object]:
    case, random = STUDIES[title], np.random.default_rng(0)
    learner = Learner(inputs=case.inputs, limits=case.limits)
    for point in learner.problem.space.decode(random.random((runs, 10))):
        learner.tell(point, case.simulate(point, random))
    points = pd.DataFrame(random.random((predicted, 10)), columns=list(case.inputs))
    began = time.process_time()
    learner.ask(64)
    asked = time.process_time()
    learner.predict(points, outputs=())
    seconds = [f"{asked - began:.1f}", f"{predicted:,}", f"{time.process_time() - asked:.1f}"]
    return [title, f"{runs:,}", *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]


def scale() -> str:
    first, second = STUDIES
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(_measure, [first, first, second], [200, 2000, 2000], [10**6, 10**6, 10**5]))
    return table(["Study of 10 inputs", "Runs", "Fit and ask for 64, s", "Points", "Predict, s", "Peak MB"], rows)
