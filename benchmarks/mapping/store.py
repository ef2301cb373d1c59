"""The kept scores of the formula problems."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks import store
from benchmarks.mapping.gallery import case_named
from benchmarks.mapping.problems import LABELS, LIMITS
from benchmarks.mapping.trial import BASELINES, PEERS, Score, run_trial

FOLDER = store.BUILD / "mapping"


@cache
def _version(method: str) -> str:
    here = Path(__file__).parent
    files = [here / f"{name}.py" for name in ("problems", "functions", "gallery", "trial")]
    if method in BASELINES:
        files.append(here / "peers" / "scikit_learn.py")
    elif method in PEERS:
        files += [here / "peers" / "outside.py", here / "peers" / f"serve_{method}.py"]
    else:
        files += [here / "stopping.py", here / "one_hypothesis.py", *store.model_sources()]
    return store.digest(files)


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
    return store.kept(FOLDER / _version(method) / title, measure)


def scores(name: str, method: str, seeds: int, batch: int = 1) -> list[list[Score]]:
    """One list of scores for each seed."""
    if method in PEERS:
        name = case_named(name, 0).baseline or name
    found = []
    for seed in range(seeds):
        trial = partial(run_trial, case_named(name, seed), method, seed, batch, _checkpoints(name, method, batch, seed))
        found.append([Score(**score) for score in kept(f"{name}-{method}-{batch}-{seed}", method, trial)])
    return found
