"""One call of `run`: take the study's lock, check its simulator, and carry it forward."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shoalmap.acquisitions.strategies import check_strategy
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.loop import Allowance, StudyLoop
from shoalmap.flows.loop.observer import Observer
from shoalmap.flows.loop.stopping import Interrupted, Stop
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.flows.versions.reconcile import OldRuns, Versions
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.spec.loading import StudyFile

if TYPE_CHECKING:
    from shoalmap.flows.prefect.tracking import Tracker


@dataclass(frozen=True)
class Account:
    """What is published in Prefect at the end."""

    crashes: dict[str, int]
    summary: str
    map_png: Callable[[], bytes | None]


def check_runnable(file: StudyFile) -> Setup:
    try:
        check_strategy(file.study)
    except StudyError as error:
        raise file.fault(error) from None
    if file.study.simulator and file.study.budget is None:
        raise file.fault("budget: this key is missing. Add the number of simulator runs to spend, such as budget: 60.")
    return Setup(file)


def run_study(
    file: StudyFile,
    *,
    display: Observer,
    write_up: Callable[[LearnerSync], Account],
    allowance: Allowance,
    old_runs: OldRuns | None,
    track: bool,
) -> LearnerSync:
    """Start or resume the study, have `write_up` report on it, and return what it has learned."""
    setup = check_runnable(file)
    stop = Stop()
    with ExitStack() as resources:
        ledger = resources.enter_context(Ledger.writing(file.results))
        version = Versions(file, ledger, setup, display.say).reconcile(old_runs)
        resources.enter_context(stop.on_signals())
        observers = [display]
        loop = StudyLoop(file, ledger, setup, version, stop, observers, allowance)
        tracker: Tracker | None = None
        if track and loop.has_work:
            # Imported here because Prefect takes seconds to load.
            from shoalmap.flows.prefect.tracking import tracked

            tracker = resources.enter_context(tracked(file, stop, display.say))
            observers.append(tracker)

        def conclude() -> None:
            with stop.anywhere():
                loop.finish_assessment()
                account = write_up(loop.sync)
                if tracker:
                    tracker.publish(account.crashes, account.summary, account.map_png())

        try:
            loop.run()
        except (StudyError, Interrupted):
            if not stop.at_once and loop.has_results:
                # The first fault is the one to report, and the full disk behind it may cause a second.
                with suppress(StudyError, OSError):
                    conclude()
            raise
        conclude()
        return loop.sync
