"""Whether `stop_at_error` stops a study only once its map is about that good."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.mapping.gallery import case_named
from benchmarks.mapping.store import kept
from benchmarks.mapping.tables import cells, table
from benchmarks.mapping.trial import first_runs, our_learner, truth_of

TARGET = 0.05
BATCH = 4


def _until_stopped(name: str, seed: int) -> float | None:
    """The true error at the stop. None if half as many runs again as the last checkpoint did not do."""
    case, random = case_named(name, seed), np.random.default_rng(seed)
    learner = our_learner(case, seed, stop_at_error=TARGET)
    for point, outputs in first_runs(case, random):
        learner.tell(point, outputs)
    while not learner.stop_reason():
        if len(learner.history) > 1.5 * case.checkpoints[-1]:
            return None
        for point in learner.ask(BATCH) * case.replicates:
            learner.tell(point, case.simulate(point, random))
    _, points, truth = truth_of(case)
    return float((learner.predict(points, outputs=())["feasible"] != truth).sum() / truth.sum())


def stopping(groups: dict[str, tuple[Sequence[str], int]]) -> str:
    """One row for each group of problems, which comes with its number of seeds."""
    rows = []
    for title, (names, seeds) in groups.items():
        trials = [(name, seed) for name in names for seed in range(seeds)]
        ends = [kept(f"{name}-stop-{seed}", "auto", partial(_until_stopped, name, seed)) for name, seed in trials]
        errors = np.array([end for end in ends if end is not None])
        sizes = cells([np.median(errors), errors.max()]) if len(errors) else ""
        rows.append([title, len(ends), len(errors), (errors <= TARGET).sum(), (errors <= 2 * TARGET).sum(), sizes])
    return table(["Problems", "Studies", "Stopped", "Within the target", "Within twice", "Error: median, worst"], rows)
