"""Learning curves of every strategy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.mapping.problems import CASES
from benchmarks.mapping.store import scores
from benchmarks.mapping.tables import LEAST_ERROR, best_peer


def draw(names: Sequence[str], methods: Sequence[str], seeds: int, path: Path) -> None:
    rows = -(-len(names) // 3)
    figure = Figure(figsize=(12, 3.4 * rows + 0.5), layout="constrained")
    for at, name in enumerate(names):
        axes = figure.add_subplot(rows, 3, at + 1)
        for method in methods:
            trials = scores(name, method, seeds)
            errors = np.maximum(np.median([[score.error for score in trial] for trial in trials], axis=0), LEAST_ERROR)
            style = {"color": "black", "linewidth": 2.5, "zorder": 3} if method == "auto" else {"linewidth": 1.2}
            axes.plot([score.runs for score in trials[0]], errors, label=method, **style)
        axes.plot(CASES[name].checkpoints, best_peer(name, seeds), "kD", markerfacecolor="white", label="best peer")
        axes.set(title=name, xlabel="simulator runs", ylabel="median error", yscale="log")
        axes.grid(alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(methods) + 1, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
