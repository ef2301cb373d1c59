"""Runs one method on one problem with one seed."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc

from benchmarks.front.problems import Case, Values
from shoalmap.study.space.space import Array

PEERS = ("egobox", "sbarchopt")
PACKAGES = {"egobox": "egobox==1.0.0", "sbarchopt": "sb-arch-opt[arch-sbo]==1.7.1", "nomad": "PyNomadBBO==4.6.0 numpy"}
"""What each peer's environment holds."""
ENVIRONMENTS = Path("build/peers")


@dataclass
class Trial:
    rows: list[list[float]] = field(default_factory=list)
    values: list[Values] = field(default_factory=list)
    seconds: float = 0.0
    """CPU time spent choosing."""

    def run(self, case: Case, row: list[float]) -> Values:
        values = case.simulate(np.clip(row, 0, 1))
        self.rows.append(row)
        self.values.append(None if values is None else list(map(float, values)))
        return self.values[-1]


def run_shoalmap(case: Case, seed: int, start: Array | None = None, batch: int = 1, **keys: Any) -> Trial:
    from shoalmap import Learner

    names = [f"y{at}" for at in range(case.objectives + case.limits)]
    learner = Learner(
        inputs={f"x{at}": {"low": 0, "high": 1} for at in range(case.dimension)},
        minimize=names[: case.objectives],
        limits={name: {"max": 0} for name in names[case.objectives :]},
        start=None if start is None else {f"x{at}": value for at, value in enumerate(start.tolist())},
        seed=seed,
        **keys,
    )
    trial = Trial()
    while left := case.budget - len(trial.rows):
        began = time.process_time()
        points = learner.ask(min(batch, left))
        trial.seconds += time.process_time() - began
        for point in points:
            values = trial.run(case, list(point.values()))
            learner.tell(point, values and dict(zip(names, values, strict=True)))
    return trial


def run_peer(name: str, case: Case, seed: int, start: Array | None = None) -> Trial:
    task = {key: getattr(case, key) for key in ("dimension", "objectives", "limits", "budget", "yes_or_no")}
    task |= {"seed": seed, "design": _first_design(case, seed, start)}
    command = [_python_of(name), Path(__file__).with_name("peers") / f"run_{name}.py", json.dumps(task)]
    trial, began = Trial(), None
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdout and peer.stdin
        for line in filter(lambda line: line.startswith("run "), peer.stdout):
            row, clock = json.loads(line.removeprefix("run "))
            began = began or clock
            trial.seconds, values = clock - began, trial.run(case, row)
            if len(trial.rows) == case.budget:
                peer.kill()
                break
            print(json.dumps(values), file=peer.stdin, flush=True)
    if len(trial.rows) < case.budget:
        print(f"{name} ended after {len(trial.rows)} of {case.budget} runs.", file=sys.stderr)
    return trial


def _first_design(case: Case, seed: int, start: Array | None) -> list[list[float]]:
    """Twice the inputs and two, and more until enough have survived for the peers to fit their models."""
    trial = Trial()
    rows = qmc.Sobol(case.dimension, rng=seed).random(64)
    for row in (rows if start is None else np.vstack([start, rows]))[: case.budget].tolist():
        trial.run(case, row)
        if len(trial.rows) >= 2 * case.dimension + 2 and sum(map(bool, trial.values)) > case.dimension:
            break
    return trial.rows


def _python_of(peer: str) -> Path:
    python = ENVIRONMENTS / peer / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / peer], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[peer].split()], check=True)
    return python


METHODS: dict[str, Callable[[Case, int], Trial]] = {
    "default": run_shoalmap,
    "batch4": partial(run_shoalmap, batch=4),
    **{name: partial(run_peer, name) for name in PEERS},
}
