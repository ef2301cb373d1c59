"""The time that each command takes, on a small study and on a large one.

python -m benchmarks.commands [--sizes 50 2000] [--inputs 10]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import shoalmap
from benchmarks.tally import SHOALMAP

_MODEL = """
from math import sin

def simulate(**point):
    x = list(point.values())
    margin = 1.1 - x[0] ** 2 - 0.6 * x[1] * x[-1] - 0.1 * sin(4 * x[-2])
    if margin < 0.3:
        raise ArithmeticError("diverged")
    return {"stress": sum(x) / len(x) + 0.3 * x[1] ** 2, "margin": margin}
"""


def seconds(*command: object, repeats: int = 1) -> float:
    taken = []
    for _ in range(repeats):
        begun = time.monotonic()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        taken.append(time.monotonic() - begun)
    return statistics.median(taken)


def first_start(study: Path, *options: str) -> float:
    """From the command until its first simulation starts."""
    known, begun = len(shoalmap.load(study).runs), time.time()
    seconds(*SHOALMAP, "run", study, *options)
    return min(run.outcome.started for run in shoalmap.load(study).runs[known:]) - begun


def write_study(folder: Path, runs: int, inputs: int) -> Path:
    """A study with room for four more runs, and beside it runs.csv and points.csv."""
    folder.mkdir()
    (folder / "model.py").write_text(_MODEL)
    names = [f"x{number}" for number in range(inputs)]
    keys = {"inputs": {name: {"low": 0, "high": 1} for name in names}, "simulator": {"python": "model:simulate"}}
    (folder / "study.yaml").write_text(yaml.safe_dump(keys | {"limits": {"stress": {"max": 0.65}}, "budget": runs + 4}))
    model: dict = {}
    exec(_MODEL, model)
    points = pd.DataFrame(np.random.default_rng(0).random((runs + 10_000, inputs)), columns=names)
    rows = points[:runs].to_dict("records")
    for row in rows:
        try:
            row |= model["simulate"](**row)
        except ArithmeticError:
            row["stress"] = None
    pd.DataFrame(rows).to_csv(folder / "runs.csv", index=False)
    points[runs:].to_csv(folder / "points.csv", index=False)
    return folder / "study.yaml"


def on_study(study: Path) -> dict[str, float]:
    load = f"import shoalmap; shoalmap.load({str(study)!r})"
    return {
        "`import`": seconds(*SHOALMAP, "import", study, study.with_name("runs.csv")),
        "`status`, first after an import": seconds(*SHOALMAP, "status", study),
        "`run --untracked`, four more runs and the report": seconds(*SHOALMAP, "run", study, "--untracked"),
        "`status`": seconds(*SHOALMAP, "status", study, repeats=3),
        "`export`": seconds(*SHOALMAP, "export", study, repeats=3),
        "`check`": seconds(*SHOALMAP, "check", study),
        "`predict`, 10,000 points": seconds(*SHOALMAP, "predict", study, study.with_name("points.csv")),
        "`ask -n 8`": seconds(*SHOALMAP, "ask", study, "-n", 8),
        "`report`": seconds(*SHOALMAP, "report", study),
        "`shoalmap.load(study).table()`": seconds(sys.executable, "-P", "-c", f"{load}.table()"),
    }


def main(sizes: list[int], inputs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["PREFECT_HOME"] = scratch
        print(f"--help: {seconds(*SHOALMAP, '--help', repeats=9):.2f} s")
        for name, options in {"untracked": ["--untracked"], "tracked, first time": [], "tracked": []}.items():
            study, begun = write_study(folder / name, 4, 2), time.monotonic()
            start = first_start(study, *options)
            print(f"8 new runs, {name}: first starts at {start:.1f} s, all done at {time.monotonic() - begun:.1f} s")
        columns = [on_study(write_study(folder / str(size), size, inputs)) for size in sizes]
        print(
            "| Seconds | " + " | ".join(f"{size:,} runs" for size in sizes) + " |\n" + "|---" * (len(sizes) + 1) + "|"
        )
        for name in columns[0]:
            print(f"| {name} | " + " | ".join(f"{column[name]:.1f}" for column in columns) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 2000])
    parser.add_argument("--inputs", type=int, default=10)
    main(**vars(parser.parse_args()))
