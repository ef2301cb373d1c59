"""The benchmark's results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.mapping.gallery import case_named
from benchmarks.mapping.peers.outside import interpreter, peer_for
from benchmarks.mapping.problems import CASES, LABELS, LIMITS, OTHERS, SIGNS, USELESS
from benchmarks.mapping.references import BEST_PEER, GOAL
from benchmarks.mapping.store import scores
from benchmarks.mapping.trial import BASELINES
from shoalmap.study.space.space import Array

GROUPS = {"limits": LIMITS, "labels only": LABELS, "warning signs": SIGNS, "other problems": OTHERS}
LEAST_ERROR = 0.001
"""In ratios, smaller errors count as this."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)) + "\n"


def cells(values: Iterable[float], digits: int = 3) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


def measured(name: str, method: str, seeds: int, field: str = "error", batch: int = 1) -> Array:
    """One row for each seed, one column for each of the problem's checkpoints."""
    wanted = case_named(name, 0).checkpoints
    trials = scores(name, method, seeds, batch)
    return np.array([[getattr(score, field) for score in trial if score.runs in wanted] for trial in trials], float)


def median(name: str, method: str, seeds: int, field: str = "error", batch: int = 1) -> Array:
    return np.median(measured(name, method, seeds, field, batch), axis=0)


def scikit_learn(name: str, seeds: int) -> Array:
    return np.min([median(name, peer, seeds) for peer in BASELINES], axis=0)


def best_peer(name: str, seeds: int) -> Array:
    return np.minimum(scikit_learn(name, seeds), BEST_PEER.get(CASES[name].baseline or name, np.inf))


def ratio(ours: Array, theirs: Array) -> Array:
    return np.maximum(ours, LEAST_ERROR) / np.maximum(theirs, LEAST_ERROR)


def mean_ratio(names: Iterable[str], method: str, seeds: int) -> float:
    """The geometric mean, over all cells, of a method's error over the best peer's."""
    ratios = [ratio(median(name, method, seeds), best_peer(name, seeds)) for name in names]
    return float(np.exp(np.log(np.concatenate(ratios)).mean()))


def accuracy(names: Sequence[str], seeds: int) -> str:
    rows = [
        [
            name,
            cells(CASES[name].checkpoints, 0),
            cells(median(name, "auto", seeds)),
            cells(scikit_learn(name, seeds)),
            cells(best_peer(name, seeds)),
            cells(GOAL.get(name, ())),
            cells([measured(name, "auto", seeds)[:, -1].max()]),
            cells(median(name, "auto", seeds, "f1")[-1:]),
        ]
        for name in names
    ]
    header = ["Problem", "Runs", "`auto`", "scikit-learn", "Best peer", "Goal", "Worst seed, last", "F1, last"]
    groups = {title: [name for name in names if name in group] for title, group in GROUPS.items()}
    summary = [[title, f"{mean_ratio(group, 'auto', seeds):.2f}"] for title, group in groups.items() if group]
    useless = [
        ratio(median(name, "auto", seeds), median(base, "auto", seeds))
        for name, case in USELESS.items()
        if name in names and (base := case.baseline)
    ]
    if useless:
        summary.append(["useless outputs, over our own error without them", f"{np.exp(np.log(useless).mean()):.2f}"])
    return table(header, rows) + "\n" + table(["Problems", "Error over the best peer's, geometric mean"], summary)


class Calibration(NamedTuple):
    close: Any
    """At each checkpoint with an error above 0.005, whether the estimate was within a factor of 2. None is a miss."""
    safe: float
    least_safe: float
    """The truly feasible share of the conservative region: over all checkpoints and seeds, and at the worst."""


def calibration(name: str, seeds: int) -> Calibration:
    error, estimated, safe, truly = (
        measured(name, "auto", seeds, field) for field in ("fresh_error", "estimated", "safe", "truly_safe")
    )
    close = ((estimated >= error / 2) & (estimated <= 2 * error))[error > 0.005]
    shares = truly[safe > 0] / safe[safe > 0]
    return Calibration(close, truly.sum() / safe.sum() if safe.any() else 1.0, shares.min(initial=1.0))


def trust(names: Sequence[str], seeds: int) -> str:
    rows, hits = [], []
    for name in names:
        close, *shares = calibration(name, seeds)
        hits += close.tolist()
        times = [1e3 * median(name, method, seeds, "seconds")[-1] for method in ("auto", "sklearn")]
        rows.append([name, f"{close.sum()} of {len(close)}", cells(shares), cells(times, 0)])
    rows.append(["all", f"{sum(hits) / max(len(hits), 1):.0%}", "", ""])
    header = [
        "Estimate within a factor of 2",
        "Safe region truly feasible: all, worst",
        "ms a point: ours, scikit-learn",
    ]
    return table(["Problem", *header], rows)


def outside_peers(names: Sequence[str], seeds: int) -> str:
    """Trieste on limits and AEPsych on crashes, where they are installed, beside `auto` on the same seeds."""
    rows = []
    for name in names:
        peer = peer_for(CASES[name].problem)
        if interpreter(peer) and name in LIMITS | LABELS:
            errors = [cells(median(name, method, seeds)) for method in ("auto", peer)]
            times = [1e3 * median(name, method, seeds, "seconds")[-1] for method in ("auto", peer)]
            rows.append([name, peer, *errors, cells(times, 0)])
    if not rows:
        return "Set TRIESTE_PYTHON or AEPSYCH_PYTHON to a Python that has that peer.\n"
    return table(["Problem", "Peer", "Error, `auto`", "Error, peer", "ms a point: `auto`, peer"], rows)


def batches(names: Sequence[str], seeds: int) -> str:
    rows = []
    for name in names:
        single, batched = (median(name, "auto", seeds, batch=size)[-1:] for size in (1, 8))
        rows.append(
            [name, CASES[name].checkpoints[-1], cells(single), cells(batched), cells(ratio(batched, single), 2)]
        )
    return table(["Problem", "Runs", "One at a time", "Batches of 8", "Ratio"], rows)


def strategies(names: Sequence[str], methods: Sequence[str], seeds: int) -> str:
    rows = [
        [
            f"`{method}`",
            *(cells(median(name, method, seeds)[-1:]) for name in names),
            f"{mean_ratio(names, method, seeds):.2f}",
        ]
        for method in methods
    ]
    return table(["Strategy", *names, "All cells, over the best peer"], rows)
