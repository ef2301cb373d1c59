"""Simulate runs that were made elsewhere again, with the same inputs and seed, and compare.

python -m benchmarks.wind_turbine.replay STUDY RUNS.csv [--rows 10]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.job import Job
from shoalmap.study.spec.loading import load_study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("runs", help="a CSV with the inputs, seed, status and tower_del")
    parser.add_argument("--rows", type=int, default=10, help="how many of the first rows to simulate")
    arguments = parser.parse_args()

    file = load_study(arguments.study)
    assert file.study.simulator is not None
    print("seed        theirs    ours     tower_del")
    for row in pd.read_csv(arguments.runs, nrows=arguments.rows).to_dict("records"):
        point = {name: row[name] for name in file.study.inputs}
        with tempfile.TemporaryDirectory() as folder:
            outcome = attempt(Job.of(file.study.simulator, file.folder, Path(folder), point, row["seed"]))
        both_ran = outcome.status == row["status"] == "ok"
        difference = f"{outcome.outputs['tower_del'] / row['tower_del'] - 1:+.2%}" if both_ran else outcome.cause
        print(f"{row['seed']:<11} {row['status']:<9} {outcome.status:<8} {difference}")


if __name__ == "__main__":
    main()
