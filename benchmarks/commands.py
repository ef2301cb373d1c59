"""The CPU time that each command takes, on studies with few and many runs and outputs.

python -m benchmarks.commands [--sizes 50x2 2000x2 50x200] [--only status report] [--folder DIR]
"""

import argparse
import csv
import os
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.tally import SHOALMAP

INPUTS = [f"x{number}" for number in range(10)]
POINTS = 10_000
MODEL = """
from math import sin

def simulate(**point):
    x = list(point.values())
    margin = 1.1 - x[0] ** 2 - 0.6 * x[1] * x[-1] - 0.1 * sin(4 * x[-2])
    if margin < 0.3:
        raise ArithmeticError("diverged")
    probes = {{f"probe{{at}}": sin(at + 3 * x[at % 10]) * x[at % 7] for at in range({outputs} - 2)}}
    return {{"stress": sum(x) / len(x) + 0.3 * x[1] ** 2, "margin": margin, **probes}}
"""
COMMANDS = [
    "import study.yaml runs.csv",
    "status study.yaml",
    "export study.yaml",
    "check study.yaml",
    "predict study.yaml points.csv",
    "predict study.yaml points.csv --outputs stress",
    "ask study.yaml -n 8",
    "sensitivity study.yaml",
    "box study.yaml",
    "report study.yaml",
    "amend study.yaml 3 --set-aside",
    "run study.yaml --untracked",
    "check study.yaml --run 1",
    "run study.yaml --untracked --points designs.csv",
    "validate study.yaml --untracked -n 8",
    "repair study.yaml",
]
"""In order, since some of them change the study."""


def cpu_seconds(folder: Path, command: str) -> float:
    """Of the command and the processes that it waits for."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    done = subprocess.run([*SHOALMAP, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{command}: {done.stderr.decode()}")
    return used() - before


def write_study(folder: Path, runs: int, outputs: int) -> None:
    """A study with room for four more runs, and the tables that the commands read."""
    folder.mkdir(parents=True)
    source, model = MODEL.format(outputs=outputs), {}
    (folder / "model.py").write_text(source)
    exec(source, model)
    keys = {"inputs": {name: {"low": 0, "high": 1} for name in INPUTS}, "simulator": {"python": "model:simulate"}}
    (folder / "study.yaml").write_text(yaml.safe_dump(keys | {"limits": {"stress": {"max": 0.65}}, "budget": runs + 3}))
    rows = np.random.default_rng(0).random((runs + POINTS, len(INPUTS)))
    rows[0] = 0.5
    points, made = [dict(zip(INPUTS, row, strict=True)) for row in rows.tolist()], []
    for point in points[:runs]:
        try:
            made.append(point | model["simulate"](**point) | {"status": "ok"})
        except ArithmeticError:
            made.append(point | {"status": "crashed"})
    for name, table in {"runs": made, "points": points[runs:], "designs": points[-4:]}.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, table[0])
            writer.writeheader()
            writer.writerows(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["50x2", "2000x2", "50x200"], metavar="RUNSxOUTPUTS")
    parser.add_argument("--only", nargs="+", help="Time only these commands, after the import.")
    parser.add_argument("--folder", type=Path, help="Keep the studies here.")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.folder or Path(scratch)) / size for size in options.sizes]
        for folder in folders:
            write_study(folder, *map(int, folder.name.split("x")))
        print(f"| CPU seconds | {' | '.join(options.sizes)} |\n{'|---' * (len(folders) + 1)}|")
        for command in COMMANDS:
            if not options.only or command.split()[0] in ("import", *options.only):
                times = " | ".join(f"{cpu_seconds(folder, command):.1f}" for folder in folders)
                print(f"| `{command.replace(' study.yaml', '')}` | {times} |", flush=True)


if __name__ == "__main__":
    main()
