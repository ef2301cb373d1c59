"""Whether `stop_at_error` stops only maps that are about that good: `python -m benchmarks.real_solvers.stops`."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.mapping.tables import cells, table
from benchmarks.real_solvers.problems import HALVES, PROBLEMS
from benchmarks.real_solvers.trial import BATCH, FOLDER, Run, judge, new_learner, trial
from benchmarks.store import digest, kept, model_sources
from shoalmap import Learner
from shoalmap.acquisitions.threads import one_thread

TARGETS = (0.2, 0.1, 0.05, 0.03)
TOLERATED = 1.5
EVERY = 3 * BATCH
EXTRA = 48


def stops(name: str, seed: int, version: str | None) -> list[dict[str, float]]:
    """For each target at which the study stops: its runs then, and its true error.

    A target changes no choice until the map seems done, so the trial's kept runs serve up to there. If the study then
    asks for runs to test the map, it goes on by itself, as far as `EXTRA` runs past the trial's end.
    """
    posed, runs, found = PROBLEMS[name], trial(name, "auto", seed, version).runs, []
    random, waiting = np.random.default_rng([seed, 1]), list(TARGETS)
    for count in range(posed.keys["initial"] + EVERY, len(runs) + 1, EVERY):
        due = waiting and count >= 10 * posed.dimension + 10
        error = _told(name, seed, runs[:count]).estimated_error() if due else None
        for target in [target for target in waiting if error and error <= target]:
            learner = _told(name, seed, runs[:count], stop_at_error=target)
            if not (learner.stop_reason() or len(learner.goal.checks(learner.history.rows[:0], 1, random))):
                continue
            waiting.remove(target)
            while not learner.stop_reason() and len(learner.history) < len(runs) + EXTRA:
                for point in learner.ask(EVERY):
                    learner.tell(point, posed.simulate(np.array(list(point.values())), random))
            if learner.stop_reason():
                found.append({"target": target, "runs": len(learner.history), "error": judge(name, learner).error})
    return found


def _told(name: str, seed: int, runs: list[Run], **keys: float) -> Learner:
    learner = new_learner(name, "auto", seed, **keys)
    for run in runs:
        learner.tell(*run)
    return learner


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_solvers.stops", description=__doc__)
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=["development"])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, help="instead of whole halves")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--replay", metavar="VERSION", help="start from the runs that this version chose")
    given, rows, ratios = parser.parse_args(), [], []
    folder = FOLDER / f"stops-{digest([Path(__file__), *model_sources()], given.replay or '')}"
    for name in given.problems or [name for half in given.halves for name in HALVES[half]]:
        ends = [
            end
            for seed in range(given.seeds)
            for end in kept(folder / f"{name}-{seed}", partial(stops, name, seed, given.replay))
        ]
        ratios += (own := [end["error"] / end["target"] for end in ends])
        sizes = cells([np.median(own), max(own)], 2) if own else ""
        rows.append([name, len(own), sum(ratio > TOLERATED for ratio in own), sizes])
    rows.append(["all", len(ratios), sum(ratio > TOLERATED for ratio in ratios), ""])
    print(table(["Problem", "Stops", f"Above {TOLERATED} times the target", "Error over target: median, worst"], rows))


if __name__ == "__main__":
    with one_thread():
        main()
