"""Scores kept between invocations, so that a peer runs once and the tables can be drawn again."""

import hashlib
import json
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

from benchmarks.mapping.problems import CASES, LABELS, LIMITS
from benchmarks.mapping.trial import PEERS, Score, run_trial

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "mapping"


@cache
def _version(peer: bool) -> str:
    """A digest of the code behind a score, so that an old score never passes for a new one."""
    here = Path(__file__).parent
    files = [here / "problems.py", here / "trial.py"]
    if peer:
        files.append(here / "baseline.py")
    else:
        patterns = ("surrogates/*.py", "acquisitions/*.py", "acquisitions/criteria/*.py")
        files += [path for pattern in patterns for path in ROOT.glob(pattern)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:12]


def _checkpoints(name: str, method: str, batch: int) -> tuple[int, ...]:
    """The problem's own, and more where a learning curve is drawn."""
    case = CASES[name]
    if batch > 1:
        return case.checkpoints[-1:]
    if method in PEERS or name not in LIMITS | LABELS:
        return case.checkpoints
    return tuple(sorted({*case.checkpoints, *range(case.initial, case.checkpoints[-1], case.checkpoints[-1] // 5)}))


def scores(name: str, method: str, seeds: int, batch: int = 1) -> list[list[Score]]:
    """One list of scores for each seed, run now unless they are kept."""
    if method in PEERS:
        name = CASES[name].baseline or name
    found = []
    for seed in range(seeds):
        path = FOLDER / _version(method in PEERS) / f"{name}-{method}-{batch}-{seed}.json"
        if not path.exists():
            print(f"running {path.stem}", file=sys.stderr)
            result = run_trial(CASES[name], method, seed, batch, _checkpoints(name, method, batch))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps([asdict(score) for score in result]))
        found.append([Score(**score) for score in json.loads(path.read_text())])
    return found
