"""A study whose ledger this process holds. The loop and the Prefect tasks both carry it forward through this."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from shoalmap.acquisitions.strategies import check_strategy
from shoalmap.adapters.supervision.job import Job
from shoalmap.flows.loop.assessment import basis_of, state_of
from shoalmap.flows.loop.backlog import Backlog, under_way
from shoalmap.flows.loop.finished import FinishedRuns
from shoalmap.flows.loop.health_checks import HealthChecks
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.observer import Observers
from shoalmap.flows.loop.recorder import Recorder
from shoalmap.flows.pruning import Pruner
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.flows.versions.reconcile import OldRuns, Versions
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import with_new_inputs
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome
from shoalmap.study.ledger.record import Record, Stint
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import counted


def check_runnable(file: StudyFile) -> Setup:
    try:
        check_strategy(file.study)
    except StudyError as error:
        raise file.fault(error) from None
    if file.study.simulator and file.study.budget is None:
        raise file.fault("budget: this key is missing. Add the number of simulator runs to spend, such as budget: 60.")
    return Setup(file)


def reason_from(error: Exception) -> str:
    """What `status` says of a study that `error` stopped."""
    return f"stopped by a fault: {str(error).splitlines()[0] if isinstance(error, StudyError) else repr(error)}"


@contextmanager
def open_study(
    file: StudyFile, observers: Observers, *, old_runs: OldRuns | None = None, since: float | None = None
) -> Iterator[OpenStudy]:
    """Check the simulator, take the study's lock, and bring the ledger in line. Retries are counted from `since`."""
    setup = check_runnable(file)
    with Ledger.writing(file.results) as ledger:
        version = Versions(file, ledger, setup, observers.say).reconcile(old_runs)
        yield OpenStudy(file, ledger, setup, version, observers, since or time.time())


class OpenStudy:
    def __init__(
        self, file: StudyFile, ledger: Ledger, setup: Setup, version: int, observers: Observers, since: float
    ) -> None:
        self.file, self.ledger, self.setup, self.version, self.observers = file, ledger, setup, version, observers
        study, records = file.study, [with_new_inputs(file.study, record) for record in ledger.records()]
        self.budget = study.budget or 0
        self.sync = LearnerSync(study, records)
        self.finished = FinishedRuns(study, records)
        self.backlog = Backlog(file, ledger, records, version, since)
        self.health = HealthChecks(file, self.finished, version)
        self.recorder = Recorder(study, self.backlog, self.finished, self.sync, self.health, observers)
        self._pruner = Pruner(file, observers.say)
        self._pruner.prune(self.finished.successes.values())
        self.fault: StudyError | None = None
        """Why the study must stop. It does so only once the running simulations, which may have cost hours, are in."""
        self._round = max((record.round or 0 for record in records), default=0)
        self._points = len({tuple(record.point.values()) for record in records})
        self._answered: str | None = None
        self._nothing_to_choose_at: int | None = None
        self._done = f"the budget of {self.budget} runs is spent"
        if self.backlog.run_ids() & set(ledger.note("given") or ()):
            self.budget = max(self.budget, len(self.finished) + len(self.backlog.run_ids()))

    @property
    def affordable(self) -> int:
        """The new points that the budget has room for."""
        planned = len(self.finished) + len(self.backlog) + len(self.backlog.given_up)
        return (self.budget - planned) // self.file.study.replicates

    @property
    def may_choose(self) -> bool:
        found_nothing = self._nothing_to_choose_at == len(self.finished)
        return self.affordable > 0 and not (self.fault or self._answered or found_nothing)

    def propose(self, wanted: int, seconds: float = math.inf) -> list[Record]:
        """Choose `wanted` points, or the whole first design, and add their runs to the backlog."""
        self.health.check_success()
        learner = self.sync.learner
        learner.set_pending(self.backlog.points())
        self._answered = learner.stop_reason()
        designed = self._points - len(self.sync.passed_over) // self.file.study.replicates
        count = min(max(wanted, learner.first_round - designed), self.affordable)
        points = [] if self._answered else learner.ask(count, seconds=seconds)
        if not points:
            self._nothing_to_choose_at = len(self.finished)
            return []
        return self._add_round(points)

    def add_given(self, points: list[Point], replicates: int | None = None) -> list[Record]:
        """Add runs of points that the strategy did not choose. Any later call makes them, whatever the budget."""
        with self.ledger.transaction():
            records = self._add_round(points, replicates)
            self.ledger.set_note("given", [*(self.ledger.note("given") or ()), *(record.id for record in records)])
        return records

    def limit_to(self, runs: Collection[int]) -> None:
        """Make these runs of the backlog, and choose no more. Others that have not begun wait for another call."""
        for held in (self.backlog.waiting, self.backlog.given_up):
            for run in [run for run, record in held.items() if run > 0 and run not in runs and not under_way(record)]:
                del held[run]
        self.budget = len(self.finished) + len(self.backlog.run_ids())
        self._done = f"finished the {counted(len(runs), 'run')} asked for"

    def _add_round(self, points: list[Point], replicates: int | None = None) -> list[Record]:
        self._round += 1
        self._points += len(points)
        records = self.backlog.add_round(self._round, points, replicates)
        self.observers.round_chosen(self._round, records)
        return records

    def start(self, record: Record, host: str) -> Job:
        """Note that a waiting run is sent to `host`, and return what to carry out there."""
        record = self.backlog.start(record, host)
        self.observers.attempt_started(record)
        assert record.seed is not None
        return self.setup.job(self.backlog.folder(record).path, record.point, record.seed)

    def record(self, run: int, outcome: Outcome | None) -> None:
        with self.keeping_faults():
            self.recorder.record(run, outcome)
        if self.fault and run in self.backlog.running:
            raise self.fault  # The outcome could not be stored, so the loop would wait for this run for ever.
        if success := self.finished.successes.get(run):
            self._pruner.prune([success])

    def collect_from_disk(self) -> None:
        """Record the outcomes that came while nobody was watching."""
        for record in [record for record in self.backlog.waiting.values() if under_way(record)]:
            if outcome := self.backlog.folder(record).outcome():
                self.record(record.id, outcome)

    @contextmanager
    def keeping_faults(self) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            if self.fault is None and self.backlog.running:
                self.observers.say(f"{str(error).splitlines()[0]} Stopping once the running simulations have finished.")
            self.fault = self.fault or error

    def save_stint(self, stint: Stint, ends_at: float | None = None) -> None:
        """A reason to stop is saved with the study's state, so that `status` can tell when it is out of date."""
        reason = stint.stop_reason

        def save() -> None:
            self.ledger.save_stint(stint)
            self.ledger.set_note("ends_at", None if reason else ends_at)
            study = self.file.study
            self.ledger.set_note(
                "stopped_at", state_of(study, basis_of(study, self.ledger.records())) if reason else None
            )

        self.backlog.write(save)

    def stop_reason(self, *, paused: bool = False) -> str:
        """Why nothing is left to do. Raises `StudyError` if that is a fault."""
        if self.fault:
            raise self.fault
        left = self.budget - len(self.finished)
        spent = left <= 0 or (left < self.file.study.replicates and not self.backlog.run_ids())
        if not (spent or self._answered) and paused:
            return "paused after the runs or hours that it was allowed"
        if not (spent or self._answered) and self.backlog.given_up:
            self.health.give_up(next(reversed(self.backlog.given_up.values())), nothing_else_to_do=True)
        self.health.check_outputs(round_is_over=True)
        self.health.check_success(at_the_end=True)
        return self._answered or (self._done if spent else "no point is left to try")
