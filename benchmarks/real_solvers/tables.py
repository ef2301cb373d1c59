"""The results as Markdown tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.mapping.tables import cells, ratio, table
from benchmarks.real_solvers.problems import HALVES, PROBLEMS
from benchmarks.real_solvers.trial import PEER, Score
from shoalmap.study.space.space import Array

Scores = Mapping[str, Sequence[Sequence[Score]]]
"""For each problem, each seed and each checkpoint."""
Peers = Mapping[str, Scores]


def measured(scores: Scores, name: str, field: str) -> Array:
    return np.array([[getattr(score, field) for score in trial] for trial in scores[name]], float)


def median(scores: Scores, name: str, field: str) -> Array:
    return np.median(measured(scores, name, field), axis=0)


def best(peers: Peers, name: str, field: str) -> Array:
    return np.min([median(scores, name, field) for scores in peers.values() if name in scores], axis=0)


def each_peer(peers: Peers) -> str:
    """Where more than one was run."""
    rows = [
        [name, method, *(cells(median(scores, name, "error")) for scores in (peers[method], peers[PEER]))]
        for method in peers
        for name in peers[method]
        if method != PEER
    ]
    return table(["Problem", "Peer", "Its error", "The scikit-learn loop's"], rows) if rows else ""


def accuracy(ours: Scores, peers: Peers) -> str:
    rows = [
        [
            name + " (scattered)" * PROBLEMS[name].scattered,
            cells(PROBLEMS[name].checkpoints, 0),
            *(cells(some) for key in ("error", "brier") for some in (median(ours, name, key), best(peers, name, key))),
            cells([measured(ours, name, "error")[:, -1].max()]),
        ]
        for name in ours
    ]
    return table(["Problem", "Runs", "Error", "Peer's error", "Brier", "Peer's Brier", "Worst seed, last"], rows)


def summary(ours: Scores, peers: Peers) -> str:
    """Geometric means of our figure over the best peer's, over the problems and their checkpoints."""
    rows = []
    for half, problems in HALVES.items():
        for scattered in (False, True):
            names = [name for name in ours if name in problems and problems[name].scattered == scattered]
            if names:
                ratios = [
                    [ratio(median(ours, name, field), best(peers, name, field)) for name in names]
                    for field in ("error", "brier")
                ]
                means = [f"{np.exp(np.log(some).mean()):.2f}" for some in ratios]
                rows.append([half, "yes" if scattered else "no", *means])
    return table(["Half", "Scattered failures", "Error over the peer's", "Brier over the peer's"], rows)


def confidence(ours: Scores) -> str:
    """An error that was not stated counts as a miss."""
    rows, hits = [], []
    for name in ours:
        error, stated, safe, failed, feasible = (
            measured(ours, name, field) for field in ("error", "stated", "safe", "safe_failed", "feasible")
        )
        close = (stated >= error / 2) & (stated <= 2 * error)
        hits += close.ravel().tolist()
        shares = f"{failed.sum() / max(safe.sum(), 1):.1%}", f"{np.median(((safe - failed) / feasible)[:, -1]):.0%}"
        errors = (cells(np.median(some, axis=0)) for some in (error, stated))
        rows.append([name, *errors, f"{close.sum()} of {close.size}", *shares])
    rows.append(["all", "", "", f"{np.mean(hits):.0%}", "", ""])
    header = ["Problem", "Error", "Stated", "Within a factor of 2", "`safe` points that failed", "`safe` covers, last"]
    return table(header, rows)
