"""The crash model's Brier score on a table of real runs: `python -m benchmarks.real_solvers.recorded TABLE`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.mapping.peers.scikit_learn import ScikitLearn
from benchmarks.mapping.problems import cube
from benchmarks.mapping.tables import cells, table
from shoalmap import Learner
from shoalmap.acquisitions.threads import one_thread


def brier_scores(runs: pd.DataFrame, trained: int, seed: int) -> list[float]:
    """Of shoalmap, then of the peer told to expect no scatter and scatter, on the runs that they were not given."""
    shuffled = runs.sample(frac=1, random_state=seed).to_numpy(float)
    rows, ran = shuffled[:, :-1], shuffled[:, -1] > 0
    rows = (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)
    ours = Learner(inputs=cube(rows.shape[1]))
    peers, points = (
        [ScikitLearn(ours.problem, seed, noisy=noisy) for noisy in (False, True)],
        ours.problem.space.decode(rows),
    )
    for learner in (ours, *peers):
        for point, succeeded in zip(points[:trained], ran[:trained], strict=True):
            learner.tell(point, {} if succeeded else None)
    chances = [ours.predict(points[trained:])["p_runs"], *(peer.probability(rows[trained:]) for peer in peers)]
    return [np.mean((chance - ran[trained:]) ** 2) for chance in chances]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_solvers.recorded", description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file: a column for each input, then 1 for success or 0")
    parser.add_argument("--skip", nargs="+", default=[], help="columns that are not inputs")
    parser.add_argument("--trained", type=int, default=200, help="runs to learn from, drawn at random")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    runs = pd.read_csv(given.table).drop(columns=given.skip)
    ours, *peers = np.median([brier_scores(runs, given.trained, seed) for seed in range(given.seeds)], axis=0)
    print(table(["Table", "Brier", "Peer's Brier"], [[given.table.stem, cells([ours]), cells([min(peers)])]]))


if __name__ == "__main__":
    with one_thread():
        main()
