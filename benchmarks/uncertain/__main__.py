"""Failure probabilities, robust regions and robust optima against their truths: `python -m benchmarks.uncertain`."""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.real_solvers.trial import truth as solver_truth
from benchmarks.store import BUILD, digest, kept, model_sources
from benchmarks.uncertain import trials
from benchmarks.uncertain.peers import outside
from benchmarks.uncertain.problems import HALVES, PROBLEMS
from benchmarks.uncertain.reference import truth
from benchmarks.uncertain.robust import OPTIMA, REGIONS
from shoalmap.acquisitions.threads import one_thread

HERE = Path(__file__).parent
PEERS = {"OPENTURNS_PYTHON": outside.openturns, "DAKOTA": outside.dakota}
"""Each is run if this environment variable names its program."""


def results(trial: Callable[..., Any], name: str, seeds: int, peer: str = "") -> np.ndarray:
    """Seeds along the first axis."""
    own = HERE.glob("peers/*.py") if peer else [*model_sources(), HERE / "trials.py", HERE / "robust.py"]
    folder = BUILD / "uncertain" / digest([*own, HERE / "problems.py"])
    measure = partial(trial, program=os.environ[peer]) if peer else trial
    stems = (folder / f"{name}-{trial.__name__}-{seed}" for seed in range(seeds))
    return np.array([kept(stem, partial(measure, name, seed)) for seed, stem in enumerate(stems)], float)


def holds(found: np.ndarray, probability: float) -> np.ndarray:
    return (found[..., 1] <= probability) & (probability <= found[..., 2])


def probabilities(seeds: int, halves: list[str]) -> Iterator[str]:
    """Median errors. A peer that gave no answer is 100% off."""
    peers = [peer for peer in PEERS if peer in os.environ]
    yield f"| Problem | Probability | Runs | shoalmap | {''.join(f'{PEERS[peer].__name__} | ' for peer in peers)}"
    yield "|---" * (4 + len(peers)) + "|"
    summaries = []
    for half in halves:
        ratios, held = [], []
        for name in HALVES[half]:
            ours = results(trials.probability, name, seeds)
            estimates = [ours[..., 0], *(np.nan_to_num(results(PEERS[peer], name, seeds, peer)) for peer in peers)]
            errors = np.median(np.abs(np.array(estimates) / truth(name) - 1), axis=1)
            cells = [", ".join(map(str, PROBLEMS[name].budgets)), *(", ".join(map(_percent, row)) for row in errors)]
            yield f"| {name} | {truth(name):.3g} | {' | '.join(cells)} |"
            better = errors[1:].min(axis=0, initial=np.inf)
            ratios += list((errors[0] / better)[(better >= 0.02) & (better <= 0.2)])
            held += list(holds(ours, truth(name)).ravel())
        ratio = (
            f"{np.exp(np.log(ratios).mean()):.2f} of the better peer's, at {len(ratios)} budgets" if ratios else "alone"
        )
        summaries.append(f"{half}: our error is {ratio}. {sum(held)} of {len(held)} intervals hold the truth.")
    yield from summaries


def crashes(seeds: int, _: list[str]) -> Iterator[str]:
    for name in ("ignition", "power_flow_30", "xfoil"):
        probability, found = 1 - solver_truth(name)[2].mean(), results(trials.crashing, name, seeds)
        errors = ", ".join(map(_percent, np.median(np.abs(found[..., 0] / probability - 1), axis=0)))
        widths = ", ".join(map(_percent, np.median(found[..., 2] - found[..., 1], axis=0) / (2 * probability)))
        held = holds(found, probability)
        yield f"{name} ({probability:.3f}): errors {errors}; half widths {widths}; {held.sum()} of {held.size} hold."


def regions(seeds: int, _: list[str]) -> Iterator[str]:
    for name, problem in REGIONS.items():
        wrong = np.median(results(trials.region, name, seeds), axis=0)
        yield f"{name}: " + ", ".join(
            f"{one:.2%} at {runs} runs" for one, runs in zip(wrong, problem.budgets, strict=True)
        )


def optima(seeds: int, _: list[str]) -> Iterator[str]:
    for name, problem in OPTIMA.items():
        runs, failing, cost = results(trials.optimum, name, seeds).T
        met = (failing <= problem.keys["max_failure"]).sum()
        excess = np.median(cost) / problem.best - 1
        yield f"{name}: {excess:+.2%} of {problem.best:.4g} in {np.median(runs):g} runs; {met} of {seeds} feasible."


def speed(*_: Any) -> Iterator[str]:
    for goal in ("failure_probability", "robust_region", "robust_optimum"):
        yield f"{goal}: {np.median(results(trials.seconds, goal, 1)):.2f} s of CPU for a point."


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"


def main() -> None:
    parts = {part.__name__: part for part in (probabilities, crashes, regions, optima, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.uncertain", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=list(HALVES))
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    for name in given.parts:
        for line in parts[name](given.seeds, given.halves):
            print(line, flush=True)


if __name__ == "__main__":
    with one_thread():
        main()
