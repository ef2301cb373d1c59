"""Which trials there are, and their results, kept on disk so that a peer need only run once."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.optimise.methods import PEERS, Trial, run
from benchmarks.optimise.problems import STARTS, Case
from shoalmap.study.space.space import Array

FOLDER = Path("build/benchmarks-optimise")
ACCURACIES = (1e-1, 1e-3, 1e-5)
GRADIENTS = 100
"""The budget, in units of (inputs + 1) runs."""
EGO_GRADIENTS = 15
"""`ego` is for small budgets, and its steps take longer."""


@dataclass(frozen=True)
class Result:
    case: Case
    start: int
    budget: int
    first: float
    """The objective at the start."""
    values: Array
    seconds: Array

    def runs_to(self, accuracy: float) -> float:
        """Runs until Moré and Wild's test is passed, crashed ones included. Infinite if it never is."""
        passed = np.flatnonzero(self.values <= _target(self.case, self.first, accuracy))
        return float(passed[0] + 1) if len(passed) else np.inf

    def gap_after(self, runs: int) -> float:
        return float(np.nanmin([self.first, *self.values[:runs]]) - self.case.optimum)


def _target(case: Case, first: float, accuracy: float) -> float:
    return case.optimum + accuracy * (first - case.optimum)


def results(method: str, case: Case, again: bool) -> list[Result]:
    """One result for each start: the stored one, unless there is none or `again` is set."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    found = []
    budget = (EGO_GRADIENTS if method == "ego" else GRADIENTS) * (case.dimension + 1)
    for seed, start in enumerate(case.starts()[: None if method in ("default", *PEERS) else STARTS]):
        path = FOLDER / f"{method}-{case.name}-{seed}.json"
        first = case.evaluate(start)[0]
        if again or not path.exists():
            # HS100 is also judged by its distance above the optimum, so it runs on past the finest accuracy.
            target = -np.inf if case.name == "hs100" else _target(case, first, min(ACCURACIES))
            trial = Trial(case, start, seed, budget, target)
            run(method, trial)
            path.write_text(json.dumps({"values": trial.values, "seconds": trial.seconds}))
        stored = json.loads(path.read_text())
        found.append(Result(case, seed, budget, first, np.array(stored["values"]), np.array(stored["seconds"])))
    return found
