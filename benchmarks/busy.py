"""The share of 16 slots that is simulating, from the first start until the last, with log-normal run times.

python -m benchmarks.busy [--runs 200]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import shoalmap
from benchmarks.tally import SHOALMAP

_SLOTS = 16
# A median of 5 s and a log spread of 1. It crashes outside a disc, so that the models have work to do.
_MODEL = """
import random, time

def simulate(x, y, seed):
    time.sleep(5 * random.Random(seed).lognormvariate(0, 1))
    if (x - 0.4) ** 2 + (y - 0.5) ** 2 > 0.2:
        raise ArithmeticError
    return {"z": x + y * y}
"""


def busy_share(folder: Path, dispatch: str, runs: int) -> tuple[float, float]:
    """The share, and the seconds from the first start to the last end."""
    (folder / "model.py").write_text(_MODEL)
    study = folder / f"{dispatch}.yaml"
    study.write_text(
        "inputs: {x: {low: 0, high: 1}, y: {low: 0, high: 1}}\nsimulator: {python: 'model:simulate'}\n"
        f"limits: {{z: {{max: 0.9}}}}\nbudget: {runs}\ndispatch: {dispatch}\ncluster: {{workers: {_SLOTS}}}\n"
    )
    subprocess.run([*SHOALMAP, "run", study, "--untracked"], check=True, capture_output=True)
    starts, ends = zip(*((run.outcome.started, run.outcome.ended) for run in shoalmap.load(study).runs), strict=True)
    simulating = sum(min(end, max(starts)) - start for start, end in zip(starts, ends, strict=True))
    return simulating / (_SLOTS * (max(starts) - min(starts))), max(ends) - min(starts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--dispatch", nargs="+", default=["continuous", "rounds"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for way in arguments.dispatch:
            share, seconds = busy_share(Path(scratch), way, arguments.runs)
            print(f"{way}: {share:.1%} busy, {seconds:.0f} s in all", flush=True)
