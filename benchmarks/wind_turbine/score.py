"""Score a finished wind turbine study: crashes on runs that it never saw, and fatigue by cross-validation.

python -m benchmarks.wind_turbine.score STUDY HELD_OUT.csv [--rows 256] [--map FILE.png]
"""

import argparse

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score

import shoalmap
from benchmarks.wind_turbine.picture import success_map
from shoalmap.results import Results


def score_crashes(results: Results, held_out: pd.DataFrame) -> None:
    ran = (held_out["status"] == "ok").to_numpy()
    p_runs = results.learner.predict(held_out[list(results.study.inputs)], outputs=[])["p_runs"].to_numpy()
    errors = (p_runs - ran) ** 2
    print(f"Warning sign: {results.learner.warning_sign()}")
    print(
        f"Brier score on {len(ran)} held-out runs: {errors.mean():.4f}, "
        f"standard error {errors.std(ddof=1) / len(ran) ** 0.5:.4f} (the best constant: {ran.var():.4f})"
    )
    bands = pd.cut(p_runs, [0, 0.2, 0.4, 0.6, 0.8, 0.95, 1], include_lowest=True)
    table = pd.DataFrame({"runs": 1, "predicted": p_runs, "succeeded": ran}).groupby(bands, observed=True)
    print(table.agg({"runs": "sum", "predicted": "mean", "succeeded": "mean"}).round(2))


def score_output(results: Results, name: str, held_out: pd.DataFrame) -> None:
    """Each point is predicted from the others, and compared with the mean of its surviving seeds."""
    history = results.learner.history
    runs = pd.DataFrame(
        {
            "point": np.unique(history.rows, axis=0, return_inverse=True)[1],
            "simulated": history.outputs[name],
            "predicted": results.learner.cross_validation([name]).means[name],
        }
    ).dropna()
    points = runs.groupby("point").mean()
    spread = runs.groupby("point")["simulated"].sem() / points["simulated"]
    print(f"{name}, leaving out each of {len(points)} points: {_errors(points['predicted'], points['simulated'])}")
    print(f"  median standard error of a point's own mean: {spread.median():.1%}")
    if name in held_out:
        ran = held_out.dropna(subset=name)
        predicted = results.learner.predict(ran[list(results.study.inputs)], outputs=[name])[name].to_numpy()
        print(f"  on {len(ran)} held-out single runs: {_errors(predicted, ran[name])}")


def _errors(predicted: ArrayLike, simulated: ArrayLike) -> str:
    misses = np.abs(np.divide(predicted, simulated) - 1)
    return (
        f"median error {np.median(misses):.1%}, 90th percentile {np.quantile(misses, 0.9):.1%}, "
        f"R2 {r2_score(simulated, predicted):.2f}, R2 of logs {r2_score(np.log(simulated), np.log(predicted)):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("held_out", help="a CSV with the inputs and status, such as `shoalmap export` writes")
    parser.add_argument("--rows", type=int, help="use only the first rows")
    parser.add_argument("--map", help="draw the probability of success in this file")
    arguments = parser.parse_args()

    results = shoalmap.load(arguments.study)
    runs = results.table()
    print(runs.groupby(["status", "cause"]).size().to_string())
    held_out = pd.read_csv(arguments.held_out, nrows=arguments.rows)
    score_crashes(results, held_out)
    for name in ("tower_del", "tower_damage"):
        score_output(results, name, held_out)
    if arguments.map:
        success_map(results).savefig(arguments.map, dpi=110)


if __name__ == "__main__":
    main()
