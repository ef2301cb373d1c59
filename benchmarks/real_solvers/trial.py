"""One method on one problem with one seed: the runs that it chose, and its map at each checkpoint."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks.mapping.peers import outside
from benchmarks.mapping.peers.scikit_learn import ScikitLearn
from benchmarks.real_solvers.problems import PROBLEMS, Posed
from benchmarks.real_solvers.programs.common import Outputs
from benchmarks.store import BUILD, digest, kept, model_sources
from shoalmap import Learner
from shoalmap.study.space.inputs import Point
from shoalmap.study.space.space import Array

FOLDER = BUILD / "real_solvers"
PEER = "sklearn"
BATCH = 4
Run = tuple[Point, Outputs]


@dataclass(frozen=True)
class Score:
    """A map, judged on fresh runs."""

    error: float
    """(FN + FP) / (TP + FN), where the truth is what the solver did."""
    brier: float
    stated: float | None
    safe: int
    safe_failed: int
    feasible: int
    """Counts of test points. `safe` is at a confidence of 0.95."""


@dataclass(frozen=True)
class Trial:
    runs: list[Run]
    scores: list[Score]
    seconds: float
    """CPU time for each point chosen, fitting included."""


@cache
def truth(name: str) -> tuple[Array, list[Outputs], Any]:
    """Test points on the unit cube, what the solver gave at each, and which were feasible."""
    posed, random = PROBLEMS[name], np.random.default_rng(12345)
    rows = qmc.Sobol(posed.dimension, rng=12345).random(posed.test_points)
    path = FOLDER / "truth" / f"{posed.solver}-{posed.dimension}-{len(rows)}-{digest(posed.sources)}"
    results = kept(path, lambda: [posed.simulate(row, random) for row in rows])
    limits = posed.problem.limits.items()
    met = [result is not None and all(limit.holds(result[key]) for key, limit in limits) for result in results]
    return rows, results, np.array(met)


def peers_for(name: str) -> list[str]:
    """Those that are installed and apply. AEPsych knows only labels, and Trieste's level sets cannot take a crash."""
    other = outside.peer_for(PROBLEMS[name].problem)
    applies = outside.interpreter(other) and (other == "aepsych" or None not in truth(name)[1])
    return [PEER, other] if applies else [PEER]


def new_learner(name: str, method: str, seed: int, **keys: Any) -> Any:
    """A peer, or a `Learner` with the strategy `method`."""
    posed = PROBLEMS[name]
    if method in outside.NAMES:
        return outside.Outside(posed.problem, seed, method, logs=True)
    if method == PEER:
        return ScikitLearn(posed.problem, seed, noisy=posed.scattered, logs=True)
    return Learner(**posed.keys, strategy=method, seed=seed, **keys)


def judge(name: str, learner: Any) -> Score:
    rows, _, feasible = truth(name)
    if isinstance(learner, Learner):
        table = learner.predict(pd.DataFrame(learner.problem.space.decode_columns(rows)), confidence=0.95, outputs=())
        chance, called, safe = (table[column].to_numpy() for column in ("p_feasible", "feasible", "safe"))
        stated = learner.estimated_error()
    else:
        chance, called, stated = learner.probability(rows), learner.feasible(rows), None
        safe = chance >= 0.95
    error, brier = (called != feasible).sum() / feasible.sum(), np.mean((chance - feasible) ** 2)
    return Score(error, brier, stated, int(safe.sum()), int((safe & ~feasible).sum()), int(feasible.sum()))


def replay(name: str, learner: Any, runs: Sequence[Run]) -> Iterator[Score]:
    """The scores of a learner that is told kept runs, for comparing models on the same data."""
    for count, run in enumerate(runs, 1):
        learner.tell(*run)
        if count in PROBLEMS[name].checkpoints:
            yield judge(name, learner)


def trial(name: str, method: str, seed: int, version: str | None = None) -> Trial:
    """The trial of today's code, which is run unless it is kept, or the kept one of an earlier `version`."""
    posed = PROBLEMS[name]
    title = f"{name}-{method}-{seed}-{digest(posed.sources, repr(posed))}"
    found = kept(
        FOLDER / (version or version_of(method)) / title, None if version else lambda: _run(name, method, seed)
    )
    return Trial([tuple(run) for run in found["runs"]], [Score(**one) for one in found["scores"]], found["seconds"])


@cache
def version_of(method: str) -> str:
    peers = Path(outside.__file__).parent.glob("*.py")
    return digest([Path(__file__), *(peers if method in (PEER, *outside.NAMES) else model_sources())])


def _run(name: str, method: str, seed: int) -> Trial:
    learner = new_learner(name, method, seed)
    if isinstance(learner, outside.Outside):
        with closing(learner):
            return _follow(name, learner, seed, learner.cpu_time)
    return _follow(name, learner, seed, time.process_time)


def _follow(name: str, learner: Any, seed: int, clock: Callable[[], float]) -> Trial:
    posed, random = PROBLEMS[name], np.random.default_rng(seed)
    first = posed.problem.space.decode(qmc.LatinHypercube(posed.dimension, rng=random).random(posed.keys["initial"]))
    runs, scores, seconds = _simulate(posed, first, learner, random), [], 0.0
    for checkpoint in posed.checkpoints:
        while len(runs) < checkpoint:
            began = clock()
            points = learner.ask(BATCH)
            seconds += clock() - began
            runs += _simulate(posed, points, learner, random)
        scores.append(judge(name, learner))
    return Trial(runs, scores, seconds / (len(runs) - len(first)))


def _simulate(posed: Posed, points: list[Point], learner: Any, random: np.random.Generator) -> list[Run]:
    runs = [(point, posed.simulate(np.array(list(point.values())), random)) for point in points]
    for run in runs:
        learner.tell(*run)
    return runs
