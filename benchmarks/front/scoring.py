"""Trials, kept on disk, and the share of the hypervolume that each missed. moocore measures it, not shoalmap."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import moocore
import numpy as np

from benchmarks.front.methods import METHODS, Trial
from benchmarks.front.problems import CASES, Case
from shoalmap.study.space.space import Array

FOLDER = Path("build/benchmarks-front")
REFERENCE_POINT = 1.1
"""On a scale where the reference front spans 0 to 1 in each objective."""


def trial_of(method: str, name: str, seed: int, again: bool = False) -> Trial:
    path = FOLDER / f"{name}-{method}-{seed}.json"
    if again or not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(METHODS[method](CASES[name], seed))))
    return _read(path)


def kept_trials(method: str, name: str) -> list[Trial]:
    return [_read(path) for path in sorted(FOLDER.glob(f"{name}-{method}-*.json"))]


def missed(name: str, trial: Trial) -> float:
    best = reference_front(name)
    low, span = best.min(axis=0), np.ptp(best, axis=0)
    found, possible = (
        moocore.hypervolume((costs - low) / span, ref=np.full(len(low), REFERENCE_POINT)) if len(costs) else 0.0
        for costs in (_front(CASES[name], trial)[1], best)
    )
    return 1 - found / possible


@cache
def reference_front(name: str) -> Array:
    """The best of every kept trial and of one long search."""
    path = FOLDER / f"{name}-reference.json"
    if not path.exists():
        path.write_text(json.dumps(asdict(_long_search(CASES[name], _pooled(name)))))
    return _front(CASES[name], _pooled(name))[1]


def _read(path: Path) -> Trial:
    return Trial(**json.loads(path.read_text()))


def _pooled(name: str) -> Trial:
    trials = [_read(path) for path in sorted(FOLDER.glob(f"{name}-*.json"))]
    return Trial([row for one in trials for row in one.rows], [values for one in trials for values in one.values])


def _front(case: Case, trial: Trial) -> tuple[Array, Array]:
    """The rows and values of the feasible runs that no other beats."""
    met = [at for at, values in enumerate(trial.values) if values and max(values[case.objectives :], default=0) <= 0]
    rows = np.reshape([trial.rows[at] for at in met], (-1, case.dimension))
    costs = np.reshape([trial.values[at][: case.objectives] for at in met], (-1, case.objectives))
    best = moocore.is_nondominated(costs) if met else []
    return rows[best], costs[best]


def _long_search(case: Case, trial: Trial) -> Trial:
    """Differential evolution of the front, with steps of every size, and most often from its ends and gaps."""
    random, count = np.random.default_rng(0), case.effort // 40
    rows = random.random((4 * count, case.dimension))
    for _ in range(37):
        for row in rows.tolist():
            trial.run(case, row)
        rows, costs = _front(case, trial)
        trial = Trial(rows.tolist(), costs.tolist())
        targets = costs.min(axis=0) + np.ptp(costs, axis=0) * random.uniform(-0.2, 1.2, (count, case.objectives))
        axes = random.integers(case.objectives, size=count)
        parents = [np.abs(costs[:, axis] - target[axis]).argmin() for axis, target in zip(axes, targets, strict=True)]
        one, other = rows[random.integers(len(rows), size=(2, count))]
        moves = one - other + 0.3 * random.normal(size=one.shape) * (random.random(one.shape) < 0.3)
        rows = np.clip(rows[parents] + moves * 10 ** random.uniform(-2, 0, (count, 1)), 0, 1)
    return trial
