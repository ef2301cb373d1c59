"""Tables in Markdown, and Moré and Wild's data profiles."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.optimise.methods import PEERS
from benchmarks.optimise.problems import STARTS
from benchmarks.optimise.trials import ACCURACIES, GRADIENTS, Result
from shoalmap.study.space.space import Array

Results = dict[str, list[Result]]
CHECKPOINTS = (100, 200, 400, 800)


def tables(crashing: Results, smooth: Results) -> Iterator[str]:
    if crashing:
        yield _profile_table(crashing)
        yield _runs_table(crashing)
    if hs100 := {
        method: chosen
        for method, found in crashing.items()
        if (chosen := [result for result in found if result.case.name == "hs100"])
    }:
        yield _hs100_table(hs100)
    if smooth:
        yield _runs_table(smooth)
    if {"default", "cobyqa"} <= smooth.keys():
        yield _ratio_table(smooth["default"], smooth["cobyqa"])


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join([title, "", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))])


def _count(runs: float) -> str:
    return f"{runs:.0f}" if np.isfinite(runs) else "-"


def _profiled(found: Sequence[Result]) -> list[Result]:
    """The same number of starts for each problem, so that none weighs more."""
    return [result for result in found if result.start < STARTS]


def _costs(found: Sequence[Result], accuracy: float) -> Array:
    """What each trial took, in units of (inputs + 1) runs, least first."""
    return np.sort([result.runs_to(accuracy) / (result.case.dimension + 1) for result in _profiled(found)])


def _profile_table(results: Results) -> str:
    rows = []
    for method, found in results.items():
        row = [method]
        for accuracy in ACCURACIES:
            costs = _costs(found, accuracy)
            row.append(f"{np.isfinite(costs).sum()} of {len(costs)}")
            peers = [_costs(results[peer], accuracy) for peer in PEERS if peer in results]
            row.append(_against(costs, max(peers, key=lambda peer: np.isfinite(peer).sum())) if peers else "-")
        crashed = np.isnan(np.concatenate([result.values for result in _profiled(found)])).mean()
        rows.append([*row, f"{crashed:.0%}"])
    header = ["Method", *(name for at in ACCURACIES for name in (f"Solved at {at:.0e}", "Cost")), "Crashed"]
    return _table("Trials solved, and the budget needed to solve as many as the best peer, over its own", header, rows)


def _against(costs: Array, peer: Array) -> str:
    last = np.isfinite(peer).sum() - 1
    return f"{costs[last] / peer[last]:.2f}" if last >= 0 and np.isfinite(costs[last]) else "-"


def _runs_table(results: Results) -> str:
    cases = {result.case.name: result.case for found in results.values() for result in found}
    rows = []
    for name, case in cases.items():
        row = [name, str(case.dimension)]
        for found in results.values():
            mine = [result for result in _profiled(found) if result.case is case]
            row.append(", ".join(_count(np.median([r.runs_to(at) for r in mine])) for at in ACCURACIES[1:]))
        rows.append(row)
    return _table("Median runs to 1e-3, 1e-5", ["Problem", "Inputs", *results], rows)


def _hs100_table(results: Results) -> str:
    rows = []
    for method, found in results.items():
        gaps = [
            f"{np.median([result.gap_after(runs) for result in found]):.2g}" if runs <= found[0].budget else "not run"
            for runs in CHECKPOINTS
        ]
        milliseconds = 1e3 * np.concatenate([result.seconds for result in found])
        times = [f"{value:.1f}" for value in (milliseconds.mean(), *np.quantile(milliseconds, [0.5, 0.99]))]
        rows.append([method, str(len(found)), *gaps, *times])
    header = ["Method", "Starts", *map(str, CHECKPOINTS), "Mean ms", "Median ms", "99th percentile ms"]
    return _table("HS100: median distance above the optimum, and CPU time to choose a run", header, rows)


def _ratio_table(ours: Sequence[Result], theirs: Sequence[Result]) -> str:
    rows = []
    for accuracy in ACCURACIES:
        runs = np.array([[result.runs_to(accuracy) for result in _profiled(found)] for found in (ours, theirs)])
        solved = np.isfinite(runs)
        ratios = np.divide(*runs[:, solved.all(axis=0)])
        counts = [f"{count} of {runs.shape[1]}" for count in solved.sum(axis=1)]
        rows.append([f"{accuracy:.0e}", *counts, f"{np.exp(np.log(ratios).mean()):.2f}", f"{ratios.max():.2f}"])
    header = ["Accuracy", "default solved", "COBYQA solved", "Geometric mean", "Worst trial"]
    return _table("Where nothing crashes: runs over COBYQA's, on the trials that both solve", header, rows)


def draw_profiles(results: Results, path: Path) -> None:
    figure = Figure(figsize=(12, 4.2), layout="constrained")
    budgets = np.linspace(0, GRADIENTS, 500)
    panels = figure.subplots(1, len(ACCURACIES), sharey=True)
    for axes, accuracy in zip(panels, ACCURACIES, strict=True):
        for method, found in results.items():
            costs, within = _costs(found, accuracy), budgets[budgets <= found[0].budget / (found[0].case.dimension + 1)]
            shares = np.searchsorted(costs, within, side="right") / len(costs)
            style = {"linewidth": 2.6 if method == "default" else 1.3, "linestyle": "--" if method in PEERS else "-"}
            axes.step(within, shares, where="post", label=method, **style)
        axes.set(title=f"Accuracy {accuracy:.0e}", xlabel="Runs / (inputs + 1)", xlim=(0, GRADIENTS), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Share of trials solved")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
