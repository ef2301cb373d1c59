"""How well a number of simulator runs maps the feasible region: `python -m benchmarks.mapping`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.mapping import tables
from benchmarks.mapping.curves import draw
from benchmarks.mapping.drawn import drawn
from benchmarks.mapping.functions import PRACTICE, UNSEEN
from benchmarks.mapping.gallery import KINDS
from benchmarks.mapping.one_hypothesis import one_hypothesis
from benchmarks.mapping.problems import CASES, LABELS, LIMITS, SIGNS
from benchmarks.mapping.scale import scale
from benchmarks.mapping.stopping import stopping
from benchmarks.mapping.store import FOLDER
from shoalmap.acquisitions.goals.region import RegionGoal
from shoalmap.acquisitions.threads import one_thread

PARTS = ("accuracy", "peers", "drawn", "stopping", "time", "batches", "strategies", "scale")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mapping", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--problems", nargs="+", choices=CASES, help="by default, those that suit each part")
    parser.add_argument("--strategies", nargs="+", choices=RegionGoal.strategies, default=RegionGoal.strategies)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, default=3, help="for Trieste and AEPsych, which are slow")
    parser.add_argument("--draws", type=int, default=4, help="problems drawn from each function")
    parser.add_argument("--practice", action="store_true", help="draw from the functions that settings are chosen on")
    parser.add_argument("--picture", type=Path, default=FOLDER / "curves.png", help="where the learning curves go")
    given = parser.parse_args()
    seeds, functions = given.seeds, PRACTICE if given.practice else UNSEEN
    every, core, unsigned = (given.problems or list(some) for some in (CASES, LIMITS | LABELS | SIGNS, LIMITS | LABELS))
    gallery = [f"{title}.{kind}" for title in functions for kind in KINDS]
    parts: dict[str, Callable[[], str]] = {
        "accuracy": lambda: tables.accuracy(every, seeds) + "\n" + tables.trust(every, seeds),
        "peers": lambda: tables.outside_peers(unsigned, given.peer_seeds),
        "drawn": lambda: drawn(functions, given.draws),
        "stopping": lambda: stopping({"fixed": (core, seeds), "drawn": (gallery, given.draws // 2)}),
        "time": lambda: one_hypothesis(unsigned, seeds),
        "batches": lambda: tables.batches(core, seeds),
        "strategies": lambda: tables.strategies(unsigned, given.strategies, seeds),
        "scale": scale,
    }
    for part in given.parts:
        print(parts[part](), flush=True)
    if "strategies" in given.parts:
        draw(unsigned, given.strategies, seeds, given.picture)


if __name__ == "__main__":
    with one_thread():
        main()
