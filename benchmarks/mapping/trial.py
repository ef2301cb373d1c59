"""One method on one problem with one seed, scored at each checkpoint."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks.mapping.peers import outside
from benchmarks.mapping.peers.scikit_learn import ScikitLearn
from benchmarks.mapping.problems import Case
from shoalmap.acquisitions.design import latin_hypercube
from shoalmap.acquisitions.learner import Learner
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

TEST_POINTS = 16_384
BASELINES = ("sklearn", "sklearn_sobol")
PEERS = (*BASELINES, *outside.NAMES)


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
    fresh_error: float | None = None
    """What fresh runs would measure, chance included. That is what `estimated` claims to be."""


def first_runs(case: Case, random: np.random.Generator) -> list[tuple[Point, dict[str, float] | None]]:
    """A Latin hypercube that every method starts from, redrawn until a crash problem shows both outcomes."""
    space = case.problem.space
    while True:
        points = space.decode(latin_hypercube(case.initial, space.dimension, random))
        runs = [(point, case.simulate(point, random)) for point in points for _ in range(case.replicates)]
        if not case.p_runs or len({outputs is None for _, outputs in runs}) == 2:
            return runs


def truth_of(case: Case) -> tuple[Array, pd.DataFrame, Any]:
    """The test points on the unit cube and as a table, and which of them are feasible."""
    space = case.problem.space
    rows = space.snap(qmc.Sobol(space.dimension, rng=12345).random(TEST_POINTS))
    columns = space.decode_columns(rows)
    return rows, pd.DataFrame(columns), case.feasible(columns)


def our_learner(case: Case, seed: int, **keys: Any) -> Learner:
    keys |= {"initial": case.initial, "replicates": case.replicates, "seed": seed}
    return Learner(inputs=case.inputs, limits=case.limits, **keys)


def run_trial(
    case: Case, method: str, seed: int, batch: int = 1, checkpoints: tuple[int, ...] = (), **keys: Any
) -> list[Score]:
    if method in outside.NAMES:
        with closing(outside.Outside(case.problem, seed, method)) as peer:
            return _follow(case, peer, seed, batch, checkpoints, peer.cpu_time)
    if method in BASELINES:
        learner: Any = ScikitLearn(
            case.problem, seed, method == "sklearn", noisy=bool(case.noise) or case.replicates > 1
        )
    else:
        learner = our_learner(case, seed, strategy=method, **keys)
    return _follow(case, learner, seed, batch, checkpoints, time.process_time)


def _follow(
    case: Case, learner: Any, seed: int, batch: int, checkpoints: tuple[int, ...], clock: Callable[[], float]
) -> list[Score]:
    random = np.random.default_rng(seed)
    rows, points_to_judge, truth = truth_of(case)
    met = case.p_met(case.problem.space.decode_columns(rows))
    first = first_runs(case, random)
    for point, outputs in first:
        learner.tell(point, outputs)
    runs, seconds, scores = len(first), 0.0, []
    for checkpoint in checkpoints or case.checkpoints:
        while runs < checkpoint:
            began = clock()
            points = learner.ask(min(batch, -(-(checkpoint - runs) // case.replicates)))
            seconds += clock() - began
            for point in points * case.replicates:
                learner.tell(point, case.simulate(point, random))
            runs += len(points) * case.replicates
        trust: tuple[Any, ...] = ()
        if isinstance(learner, Learner):
            table = learner.predict(points_to_judge, confidence=0.95, outputs=())
            feasible, safe = table["feasible"].to_numpy(), table["safe"].to_numpy()
            fresh_error = float(np.where(feasible, 1 - met, met).sum() / met.sum())
            trust = learner.estimated_error(), int(safe.sum()), int(truth[safe].sum()), fresh_error
        else:
            feasible = learner.feasible(rows)
        wrong, hits = int((feasible != truth).sum()), int((feasible & truth).sum())
        each = seconds * case.replicates / max(runs - len(first), 1)
        scores.append(Score(checkpoint, wrong / int(truth.sum()), 2 * hits / (2 * hits + wrong), each, *trust))
    return scores
