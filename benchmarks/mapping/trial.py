"""One method on one problem with one seed, scored at each checkpoint."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks.mapping.baseline import ScikitLearn
from benchmarks.mapping.problems import Case
from shoalmap.acquisitions.design import latin_hypercube
from shoalmap.acquisitions.learner import Learner
from shoalmap.study.inputs import Point

TEST_POINTS = 16_384
PEERS = ("sklearn", "sklearn_sobol")


@dataclass(frozen=True)
class Score:
    """The map after some number of runs."""

    runs: int
    error: float
    """(FN + FP) / (TP + FN)."""
    f1: float
    seconds: float
    """CPU time for each point chosen so far, fitting included."""
    estimated: float | None = None
    safe: int = 0
    truly_safe: int = 0
    """Test points in the 95% conservative region, and how many of them are feasible."""


def first_runs(case: Case, random: np.random.Generator) -> list[tuple[Point, dict[str, float] | None]]:
    """A Latin hypercube that every method starts from, redrawn until a crash problem shows both outcomes."""
    space = case.problem.space
    while True:
        points = space.decode(latin_hypercube(case.initial, space.dimension, random))
        runs = [(point, case.simulate(point, random)) for point in points for _ in range(case.replicates)]
        if not case.p_runs or len({outputs is None for _, outputs in runs}) == 2:
            return runs


def run_trial(case: Case, method: str, seed: int, batch: int = 1, checkpoints: tuple[int, ...] = ()) -> list[Score]:
    random, space = np.random.default_rng(seed), case.problem.space
    rows = space.snap(qmc.Sobol(space.dimension, rng=12345).random(TEST_POINTS))
    columns = space.decode_columns(rows)
    truth = case.feasible(columns)
    learner: Any
    if method in PEERS:
        learner = ScikitLearn(case, seed, active=method == "sklearn")
    else:
        keys = {"initial": case.initial, "replicates": case.replicates, "strategy": method, "seed": seed}
        learner = Learner(inputs=case.inputs, limits=case.limits, **keys)
    first = first_runs(case, random)
    for point, outputs in first:
        learner.tell(point, outputs)
    runs, seconds, scores = len(first), 0.0, []
    for checkpoint in checkpoints or case.checkpoints:
        while runs < checkpoint:
            began = time.process_time()
            points = learner.ask(min(batch, -(-(checkpoint - runs) // case.replicates)))
            seconds += time.process_time() - began
            for point in points * case.replicates:
                learner.tell(point, case.simulate(point, random))
            runs += len(points) * case.replicates
        trust: tuple[Any, ...] = ()
        if method in PEERS:
            feasible = learner.feasible(rows)
        else:
            table = learner.predict(pd.DataFrame(columns), confidence=0.95, outputs=())
            feasible, safe = table["feasible"].to_numpy(), table["safe"].to_numpy()
            trust = learner.estimated_error(), int(safe.sum()), int(truth[safe].sum())
        wrong, hits = int((feasible != truth).sum()), int((feasible & truth).sum())
        each = seconds * case.replicates / max(runs - len(first), 1)
        scores.append(Score(checkpoint, wrong / int(truth.sum()), 2 * hits / (2 * hits + wrong), each, *trust))
    return scores
