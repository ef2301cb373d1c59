"""Check your own adapter from pytest. Each point runs as it would on a worker, in a process of its own."""

import math
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from shoalmap.checking import try_point
from shoalmap.flows.versions.fingerprint import Setup, stamp, typical_point
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.spec.loading import StudyFile, load_study

type Points = Iterable[Mapping[str, Any]]


def check_adapter(study: str | os.PathLike[str], *, runs: Points = ({},), crashes: Points = ()) -> list[Outcome]:
    """Assert that the study's simulator keeps its side of the bargain, and return the outcomes of `runs`.

    Each point of `runs` must succeed and give every output that the study needs, and each of `crashes` must crash.
    An input that a point leaves out is at the middle of its range. The first point must give the same outputs twice
    from the same seed, and no run may change the study's folder, which parallel runs share.
    """
    __tracebackhide__ = True
    file = load_study(Path(study))
    setup = Setup(file)
    before, good = _stamps(file, setup), list(runs)
    outcomes = [_expect(Status.OK, file, setup, point) for point in good]
    for outcome in outcomes:
        file.study.check_outputs(outcome.outputs, "the simulator")
    for point in crashes:
        _expect(Status.CRASHED, file, setup, point)
    if good:
        first, again = outcomes[0].outputs, _expect(Status.OK, file, setup, good[0]).outputs
        if differing := [
            name for name in first if not math.isclose(first[name], again.get(name, math.nan), rel_tol=1e-6)
        ]:
            raise AssertionError(
                f"{', '.join(differing)} differed between two runs of one point. Seed it with run.seed."
            )
    if changed := {path for path, _ in before.items() ^ _stamps(file, setup).items()}:
        raise AssertionError(f"a run changed {min(changed)}, which all runs share. Write only in run.dir.")
    return outcomes


def _expect(status: Status, file: StudyFile, setup: Setup, given: Mapping[str, Any]) -> Outcome:
    __tracebackhide__ = True
    point = file.study.space.accept({**typical_point(file), **given})
    with tempfile.TemporaryDirectory(prefix="shoalmap-") as folder:
        outcome = try_point(file, setup, point, Path(folder))
    if outcome.status is not status:
        raise AssertionError(
            f"{point} should be {status}, but was {outcome.status}. {outcome.cause}\n{outcome.log_tail}"
        )
    return outcome


def _stamps(file: StudyFile, setup: Setup) -> dict[Path, Any]:
    beside = (path for path in file.folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return {path: stamp(path) for path in (*setup.sources, *beside)}
