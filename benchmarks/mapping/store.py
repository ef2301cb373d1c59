"""Scores kept between invocations, so that a peer runs once and the tables can be drawn again."""

import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.mapping.gallery import case_named
from benchmarks.mapping.problems import LABELS, LIMITS
from benchmarks.mapping.trial import BASELINES, PEERS, Score, run_trial

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "mapping"


@cache
def _version(method: str) -> str:
    """A digest of the code behind a score, so that an old score never passes for a new one."""
    here = Path(__file__).parent
    files = [here / f"{name}.py" for name in ("problems", "functions", "gallery", "trial")]
    if method in BASELINES:
        files.append(here / "peers" / "scikit_learn.py")
    elif method in PEERS:
        files += [here / "peers" / "outside.py", here / "peers" / f"serve_{method}.py"]
    else:
        files += [here / "stopping.py", here / "one_hypothesis.py"]
        patterns = ("surrogates/*.py", "acquisitions/*.py", "acquisitions/criteria/*.py")
        files += [path for pattern in patterns for path in ROOT.glob(pattern)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:12]


def _checkpoints(name: str, method: str, batch: int, seed: int) -> tuple[int, ...]:
    """The problem's own, and more where a learning curve is drawn."""
    case = case_named(name, seed)
    if batch > 1:
        return case.checkpoints[-1:]
    if method in PEERS or name not in LIMITS | LABELS:
        return case.checkpoints
    return tuple(sorted({*case.checkpoints, *range(case.initial, case.checkpoints[-1], case.checkpoints[-1] // 5)}))


def kept(title: str, method: str, measure: Callable[[], Any]) -> Any:
    """What `measure` returns, as JSON. It is called only if this version of the method has no result of that title."""
    path = FOLDER / _version(method) / f"{title}.json"
    if not path.exists():
        print(f"running {title}", file=sys.stderr)
        result = json.dumps(measure(), default=asdict)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(result)
    return json.loads(path.read_text())


def scores(name: str, method: str, seeds: int, batch: int = 1) -> list[list[Score]]:
    """One list of scores for each seed."""
    if method in PEERS:
        name = case_named(name, 0).baseline or name
    found = []
    for seed in range(seeds):
        trial = partial(run_trial, case_named(name, seed), method, seed, batch, _checkpoints(name, method, batch, seed))
        found.append([Score(**score) for score in kept(f"{name}-{method}-{batch}-{seed}", method, trial)])
    return found
