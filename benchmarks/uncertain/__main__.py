"""Failure probabilities, robust regions and robust optima against their truths: `python -m benchmarks.uncertain`."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.real_solvers.trial import truth as solver_truth
from benchmarks.store import BUILD, digest, kept, model_sources
from benchmarks.uncertain import trials
from benchmarks.uncertain.damages import SCATTERS, mean_damage
from benchmarks.uncertain.optima import OPTIMA
from benchmarks.uncertain.peers import outside
from benchmarks.uncertain.problems import HALVES, PROBLEMS
from benchmarks.uncertain.reference import truth
from benchmarks.uncertain.regions import PUBLISHED, REGIONS
from shoalmap.acquisitions.threads import one_thread

HERE = Path(__file__).parent
PEERS = {"OPENTURNS_PYTHON": outside.openturns, "DAKOTA": outside.dakota}
"""Each is run if this environment variable names its program."""


def results(trial: Callable[..., Any], name: str, seeds: int, peer: str = "") -> np.ndarray:
    """Seeds along the first axis."""
    own = HERE.glob("peers/*.py") if peer else [*model_sources(), *HERE.glob("[a-z]*.py")]
    folder = BUILD / "uncertain" / digest({*own, HERE / "problems.py"})
    measure = partial(trial, program=os.environ[peer]) if peer else trial
    stems = (folder / f"{name}-{trial.__name__}-{seed}" for seed in range(seeds))
    return np.array([kept(stem, partial(measure, name, seed)) for seed, stem in enumerate(stems)], float)


def holds(found: np.ndarray, exact: float) -> np.ndarray:
    return (found[..., 1] <= exact) & (exact <= found[..., 2])


def probabilities(given: argparse.Namespace) -> Iterator[str]:
    """Median errors. The seeds on which a peer gave no answer are left out of its median."""
    counts = zip(PEERS, given.peer_seeds or [given.seeds] * len(PEERS), strict=True)
    peers = {peer: seeds for peer, seeds in counts if peer in os.environ}
    yield f"| Problem | Probability | Runs | shoalmap | {''.join(f'{PEERS[peer].__name__} | ' for peer in peers)}"
    yield "|---" * (4 + len(peers)) + "|"
    summaries = []
    for half, problems in HALVES.items():
        ratios, held = [], []
        for name in _among(problems, given):
            ours = results(trials.probability, name, given.seeds)
            estimates = [ours[..., 0], *(results(PEERS[peer], name, seeds, peer) for peer, seeds in peers.items())]
            errors = np.array([np.nanmedian(np.abs(one / truth(name) - 1), axis=0) for one in estimates])
            cells = [", ".join(map(str, PROBLEMS[name].budgets)), *map(_percents, errors)]
            yield f"| {name} | {truth(name):.3g} | {' | '.join(cells)} |"
            better = np.nanmin(errors[1:], axis=0, initial=np.inf)
            ratios += list((errors[0] / better)[(better >= 0.02) & (better <= 0.2)])
            held += list(holds(ours, truth(name)).ravel())
        ratio = f"{_geometric_mean(ratios):.2f} of the better peer's, at {len(ratios)} budgets" if ratios else "alone"
        summaries.append(f"{half}: our error is {ratio}. {sum(held)} of {len(held)} intervals hold the truth.")
    yield from summaries


def crashes(given: argparse.Namespace) -> Iterator[str]:
    for name in _among(("ignition", "power_flow_30", "xfoil"), given):
        yield _intervals(name, results(trials.crashing, name, given.seeds), 1 - solver_truth(name)[2].mean())


def rare_crashes(given: argparse.Namespace) -> Iterator[str]:
    for name in _among(("four_branches", "hat", "shaft"), given):
        for trial in (trials.bare_crashes, trials.warned_crashes):
            yield _intervals(f"{name}, {trial.__name__}", results(trial, name, given.seeds), truth(name))


def means(given: argparse.Namespace) -> Iterator[str]:
    for name in _among(SCATTERS, given):
        yield _intervals(name, results(trials.damage, name, given.seeds), mean_damage(name))


def regions(given: argparse.Namespace) -> Iterator[str]:
    for name in _among(REGIONS, given):
        for trial in (trials.region, trials.joint_map)[: 1 + (name not in PUBLISHED)]:
            wrong = np.median(results(trial, name, given.seeds), axis=0)
            cells = (f"{one:.2%} at {runs} runs" for one, runs in zip(wrong, REGIONS[name].budgets, strict=True))
            yield f"{name}, {trial.__name__}: {', '.join(cells)}"


def optima(given: argparse.Namespace) -> Iterator[str]:
    for name in _among(OPTIMA, given):
        problem, (runs, failing, cost) = OPTIMA[name], results(trials.optimum, name, given.seeds).T
        met, excess = (failing <= problem.keys["max_failure"]).sum(), (cost - problem.best) / abs(problem.best)
        yield (
            f"{name}: {np.median(excess):+.2%} (at worst {excess.max():+.2%}) of {problem.best:.4g} "
            f"in {np.median(runs):g} runs; {met} of {given.seeds} feasible."
        )


def speed(given: argparse.Namespace) -> Iterator[str]:
    for goal in ("failure_probability", "robust_region", "robust_optimum"):
        times = results(trials.seconds, goal, given.seeds)
        yield f"{goal}: {np.median(times):.2f} s of CPU for a point, and {times.max():.2f} s at most."


def _intervals(label: str, found: np.ndarray, exact: float) -> str:
    errors = _percents(np.median(np.abs(found[..., 0] / exact - 1), axis=0))
    widths = _percents(np.median(found[..., 2] - found[..., 1], axis=0) / (2 * exact))
    held = holds(found, exact)
    return f"{label} ({exact:.3g}): errors {errors}; half widths {widths}; {held.sum()} of {held.size} hold."


def _among(names: Iterable[str], given: argparse.Namespace) -> list[str]:
    return [name for name in names if not given.problems or name in given.problems]


def _geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.log(values).mean()))


def _percents(shares: Iterable[float]) -> str:
    return ", ".join(f"{share:.1%}" if share < 0.095 else f"{share:.0%}" for share in shares)


def main() -> None:
    parts = {part.__name__: part for part in (probabilities, crashes, rare_crashes, means, regions, optima, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.uncertain", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--problems", nargs="+", help="Only the problems of these names.")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, nargs=2, help="Fewer seeds for OpenTURNS and Dakota, which are slow.")
    given = parser.parse_args()
    for name in given.parts:
        for line in parts[name](given):
            print(line, flush=True)


if __name__ == "__main__":
    with one_thread():
        main()
