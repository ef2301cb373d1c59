"""OpenTURNS and Dakota. Each gives an estimate for every budget, or None where it gave no answer."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np

from benchmarks.store import ROOT
from benchmarks.uncertain.problems import PROBLEMS, Keys, Published
from benchmarks.uncertain.reference import truth, weighted_sample

DECK = """
method global_reliability u_gaussian_process seed {seed} initial_samples {first} max_iterations {more}
  response_levels 0 distribution cumulative
variables {variables}
interface fork analysis_drivers 'sh pass.sh' parameters_file 'given' results_file 'found'
responses response_functions 1 no_gradients no_hessians
"""


def openturns(name: str, seed: int, program: str) -> list[float | None]:
    points, weights, _ = weighted_sample(name, 2**15)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "sample.npy"), np.column_stack([weights, points]))
        command = [program, "-m", "benchmarks.uncertain.peers.run_openturns", name, str(seed), str(truth(name)), path]
        done = subprocess.run(command, cwd=ROOT, text=True, capture_output=True)
    print(done.stderr[-500:], end="", file=sys.stderr)
    return [None] * len(PROBLEMS[name].budgets) if done.returncode else json.loads(done.stdout)


def dakota(name: str, seed: int, program: str) -> list[float | None]:
    return [_egra(PROBLEMS[name], seed, budget, program) for budget in PROBLEMS[name].budgets]


def _egra(problem: Published, seed: int, budget: int, program: str) -> float | None:
    """Dakota starts a process for each run. That only passes files to this one, through two named pipes."""
    order = sorted(range(len(problem.inputs)), key=lambda at: list(_KINDS).index(problem.inputs[at]["distribution"]))
    first = 2 * len(order) + 2
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        deck = DECK.format(seed=seed + 1, first=first, more=budget - first, variables=_variables(problem.inputs))
        (folder / "deck").write_text(deck)
        (folder / "pass.sh").write_text("cat given > asked; cat answered > found")
        for pipe in ("asked", "answered"):
            os.mkfifo(folder / pipe)

        def serve() -> None:
            while lines := (folder / "asked").read_text().splitlines():
                values = np.empty(len(order))
                values[order] = [float(line.split()[0]) for line in lines[1 : 1 + len(order)]]
                (folder / "answered").write_text(f"{problem.g(*values):.17g}\n")

        (server := threading.Thread(target=serve)).start()
        try:
            output = subprocess.run([program, "-i", "deck"], cwd=folder, text=True, capture_output=True).stdout
        finally:
            (folder / "asked").write_text("")
            server.join()
    found = re.search(r"Response Level  Probability Level.*\n.*\n\s*\S+\s+(\S+)", output)
    return float(found[1]) if found and math.isfinite(float(found[1])) else None


def _gumbel(keys: Keys) -> dict[str, float]:
    scale = keys["sd"] * 6**0.5 / math.pi
    return {"alphas": 1 / scale, "betas": keys["mean"] - np.euler_gamma * scale}


_KINDS = {
    "normal": lambda keys: {"means": keys["mean"], "std_deviations": keys["sd"]},
    "lognormal": lambda keys: {"means": keys["mean"], "std_deviations": keys["sd"]},
    "uniform": lambda keys: {"lower_bounds": keys["low"], "upper_bounds": keys["high"]},
    "gumbel": _gumbel,
}
"""In the order in which Dakota lists its variables."""


def _variables(inputs: list[Keys]) -> str:
    words = []
    for kind, spell in _KINDS.items():
        if own := [spell(keys) for keys in inputs if keys["distribution"] == kind]:
            words += [f"{kind}_uncertain {len(own)}"]
            words += [f"{key} {' '.join(str(one[key]) for one in own)}" for key in own[0]]
    return " ".join(words)
