"""One call of `run`: take the study's lock, check its simulator, and carry it forward."""

import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.loop import Allowance, StudyLoop
from shoalmap.flows.loop.monitor import Monitor
from shoalmap.flows.loop.observer import Observer, Observers
from shoalmap.flows.loop.open_study import OpenStudy, open_study
from shoalmap.flows.loop.stopping import Interrupted, Stop
from shoalmap.flows.versions.reconcile import OldRuns
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.loading import StudyFile

if TYPE_CHECKING:
    from shoalmap.flows.prefect.tracking import Tracker

Given = Callable[[OpenStudy], Collection[int]]
"""Adds points with `add_given`, and returns the runs to make in place of any that the strategy would choose."""


@dataclass(frozen=True)
class Artifacts:
    """What is published in Prefect at the end."""

    crashes: dict[str, int]
    summary: str
    map_png: Callable[[], bytes | None]


def run_study(
    file: StudyFile,
    *,
    display: Observer,
    write_up: Callable[[LearnerSync], Artifacts],
    allowance: Allowance,
    old_runs: OldRuns | None,
    track: bool,
    given: Given | None = None,
) -> LearnerSync:
    """Start or resume the study, have `write_up` report on it, and return what it has learned."""
    stop, observers = Stop(), Observers(display)
    with ExitStack() as resources:
        study = resources.enter_context(open_study(file, observers, old_runs=old_runs))
        if given:
            study.limit_to(given(study))
        if not _inside_prefect():
            resources.enter_context(stop.on_signals())
        monitor = Monitor(study, stop)
        tracker: Tracker | None = None
        if track and (study.backlog or study.may_choose):
            # Imported here because Prefect takes seconds to load.
            from shoalmap.flows.prefect.tracking import tracked

            tracker = resources.enter_context(tracked(file, stop, display.say))
            observers.members.append(tracker)

        def conclude() -> None:
            with stop.anywhere():
                monitor.assess_all()
                artifacts = write_up(study.sync)
                if tracker:
                    tracker.publish(artifacts.crashes, artifacts.summary, artifacts.map_png())

        try:
            StudyLoop(study, monitor, stop, allowance).run()
        except StudyError, Interrupted:
            if not stop.at_once and study.finished:
                # The first fault is the one to report, and the full disk behind it may cause a second.
                with suppress(StudyError, OSError):
                    conclude()
            raise
        conclude()
        return study.sync


def _inside_prefect() -> bool:
    """There, the flow handles signals. An exception from its handlers ends our simulations."""
    context = sys.modules.get("prefect.context")
    return bool(context and (context.FlowRunContext.get() or context.TaskRunContext.get()))
