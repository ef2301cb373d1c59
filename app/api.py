"""Run a study, or open one, from Python."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.loop import Allowance
from shoalmap.flows.loop.observer import Observer
from shoalmap.flows.loop.running import Artifacts, Given, run_study
from shoalmap.flows.loop.validation import fresh_runs
from shoalmap.flows.versions.reconcile import OldRuns
from shoalmap.progress import progress_display
from shoalmap.results import Results
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.loading import StudyFile, load_study
from shoalmap.tables.points import PointTable

PathLike = str | os.PathLike[str]


def load(study: PathLike, dir: PathLike | None = None) -> Results:
    """The runs and models of the study file `study`, whose results are in `dir` or beside it."""
    return Results(_file(study, dir))


def run(
    study: PathLike,
    dir: PathLike | None = None,
    *,
    untracked: bool = False,
    runs: int | None = None,
    hours: float | None = None,
    old_runs: OldRuns | None = None,
    points: PathLike | None = None,
) -> Results:
    """Start or resume the study file `study`, as `shoalmap run` does with the options of the same names."""
    file = _file(study, dir)
    if not isinstance(points, str | os.PathLike | None):
        raise StudyError(f"points: found a {type(points).__name__}. Give the path of a CSV or Excel file.")
    given = None if points is None else PointTable(Path(points), file.study).add_to
    with progress_display(file.study.name, file.study.inputs) as display:
        return carry_forward(file, display, Allowance(runs, hours), old_runs=old_runs, track=not untracked, given=given)


def validate(
    study: PathLike,
    n: int = 50,
    dir: PathLike | None = None,
    *,
    untracked: bool = False,
    box: bool = False,
    confidence: float = 0.95,
    around: Mapping[str, Any] | None = None,
) -> Results:
    """Test the answer, or the safe `box`, on `n` fresh runs. `summary().validation` has the figures."""
    file, given = _file(study, dir), partial(fresh_runs, n, box=(confidence, around) if box else None)
    with progress_display(file.study.name, file.study.inputs) as display:
        return carry_forward(file, display, Allowance(), old_runs=None, track=not untracked, given=given)


def carry_forward(
    file: StudyFile,
    display: Observer,
    allowance: Allowance,
    *,
    old_runs: OldRuns | None,
    track: bool,
    given: Given | None = None,
) -> Results:
    if old_runs not in (None, "keep", "set-aside"):
        raise StudyError(f"old_runs: found {old_runs!r}. Use 'keep' or 'set-aside'.")

    def write_up(sync: LearnerSync) -> Artifacts:
        from shoalmap.report import map_png

        results = Results(file, sync)
        results.holder = None  # The run is over, though its lock is not yet given back.
        display.say(f"Report: {results.report()}")
        summary = results.summary()
        return Artifacts(summary.crashes_by_cause, str(summary), lambda: map_png(results))

    sync = run_study(
        file, display=display, write_up=write_up, allowance=allowance, old_runs=old_runs, track=track, given=given
    )
    return Results(file, sync)


def _file(study: PathLike, results: PathLike | None) -> StudyFile:
    if not isinstance(study, str | os.PathLike):
        raise StudyError(f"found a {type(study).__name__} as the study. Give the path of a study file.")
    return load_study(Path(study), Path(results) if results else None)
