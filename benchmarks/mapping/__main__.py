"""How well a number of simulator runs maps the feasible region: `python -m benchmarks.mapping`."""

import argparse
from pathlib import Path

from benchmarks.mapping import tables
from benchmarks.mapping.curves import draw
from benchmarks.mapping.problems import CASES, LABELS, LIMITS, SIGNS
from benchmarks.mapping.scale import scale
from benchmarks.mapping.store import FOLDER
from shoalmap.acquisitions.strategies import MAPPING
from shoalmap.acquisitions.threads import one_thread

PARTS = ("accuracy", "batches", "strategies", "scale")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mapping", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--problems", nargs="+", choices=CASES, help="by default, those that suit each part")
    parser.add_argument("--strategies", nargs="+", choices=MAPPING, default=MAPPING)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--picture", type=Path, default=FOLDER / "curves.png", help="where the learning curves go")
    given = parser.parse_args()
    if "accuracy" in given.parts:
        for part in (tables.accuracy, tables.trust):
            print(part(given.problems or list(CASES), given.seeds), flush=True)
    if "batches" in given.parts:
        print(tables.batches(given.problems or list(LIMITS | LABELS | SIGNS), given.seeds), flush=True)
    if "strategies" in given.parts:
        names = given.problems or list(LIMITS | LABELS)
        print(tables.strategies(names, given.strategies, given.seeds), flush=True)
        draw(names, given.strategies, given.seeds, given.picture)
    if "scale" in given.parts:
        print(scale())


if __name__ == "__main__":
    with one_thread():
        main()
