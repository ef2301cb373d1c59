"""How well runs map real solvers, and whether the confidence is true: `python -m benchmarks.real_solvers`."""

import argparse

import numpy as np

from benchmarks.real_solvers import tables
from benchmarks.real_solvers.problems import HALVES, PROBLEMS
from benchmarks.real_solvers.trial import Score, new_learner, peers_for, replay, trial, version_of
from shoalmap.acquisitions.threads import one_thread


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_solvers", description=__doc__)
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=["development"])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, help="instead of whole halves")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--replay", metavar="VERSION", help="fit today's models to the runs that this version chose")
    given = parser.parse_args()
    names, seeds = given.problems or [name for half in given.halves for name in HALVES[half]], range(given.seeds)

    def our_scores(name: str, seed: int) -> list[Score]:
        found = trial(name, "auto", seed, given.replay)
        return list(replay(name, new_learner(name, "auto", seed), found.runs)) if given.replay else found.scores

    peers: dict[str, dict[str, list[list[Score]]]] = {}
    for name in names:
        for peer in peers_for(name):
            peers.setdefault(peer, {})[name] = [trial(name, peer, seed).scores for seed in seeds]
    ours = {name: [our_scores(name, seed) for seed in seeds] for name in names}
    print(tables.accuracy(ours, peers), tables.summary(ours, peers), tables.each_peer(peers), sep="\n")
    print(tables.confidence(ours))
    if not given.replay:
        seconds = [np.median([trial(name, "auto", seed).seconds for seed in seeds]) for name in names]
        print(f"Version {version_of('auto')} took {min(seconds):.2f} to {max(seconds):.2f} s of CPU for each point.")


if __name__ == "__main__":
    with one_thread():
        main()
