"""Runs the methods on the problems, prints the tables and draws the data profiles."""

import argparse
from pathlib import Path

from benchmarks.optimise import report
from benchmarks.optimise.methods import METHODS, PEERS
from benchmarks.optimise.problems import CASES, Case
from benchmarks.optimise.trials import FOLDER, results


def applies(method: str, case: Case) -> bool:
    """Where nothing crashes the three ways are one, and the peer to beat is COBYQA."""
    return case.crashes or method in ("default", "cobyqa")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.optimise", description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument(
        "--again",
        nargs="*",
        choices=METHODS,
        default=[method for method in METHODS if method not in PEERS],
        help=f"methods to run even if {FOLDER} has their results (default: all but the peers)",
    )
    parser.add_argument("--picture", type=Path, default=FOLDER / "profiles.png")
    options = parser.parse_args()

    crashing: report.Results = {}
    smooth: report.Results = {}
    for method in options.methods:
        for case in (CASES[name] for name in options.problems):
            if applies(method, case):
                found = results(method, case, method in options.again)
                (crashing if case.crashes else smooth).setdefault(method, []).extend(found)
    print(*report.tables(crashing, smooth), sep="\n\n")
    if crashing:
        report.draw_profiles(crashing, options.picture)


main()
