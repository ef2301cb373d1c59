"""The study loop: choose points, record them, run them, record what happened, and learn."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.dask.dispatch import Dispatcher
from shoalmap.flows.loop.assessment import Assessment, assess, basis_of
from shoalmap.flows.loop.backlog import WORKER_DIED, Backlog, under_way
from shoalmap.flows.loop.health_checks import HealthChecks
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.observer import Observer, Progress
from shoalmap.flows.loop.stopping import Interrupted, Stop
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record, Stint
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.units import spell_seconds

_POLL_SECONDS = 0.1
# Figures that are only for display may take this share of the time.
_ASSESSING_SHARE = 0.05
_SAVE_SECONDS = 10.0


@dataclass(frozen=True)
class Allowance:
    """How far one call may carry the study. Runs that have started always finish."""

    runs: int | None = None
    hours: float | None = None


class StudyLoop:
    def __init__(
        self,
        file: StudyFile,
        ledger: Ledger,
        setup: Setup,
        version: int,
        stop: Stop,
        observers: Sequence[Observer],
        allowance: Allowance,
    ) -> None:
        self._file, self._study, self._ledger, self._setup = file, file.study, ledger, setup
        self._version, self._stop, self._observers = version, stop, observers
        self._budget = self._study.budget or 0
        records = ledger.records()
        self.sync = LearnerSync(self._study, records)
        self._health = HealthChecks(file, self.sync.labeller, version)
        for record in records:
            if record.outcome.is_result:
                self._health.count(self.sync.labeller.label(record))
        self._backlog = Backlog(self._study, ledger, file.results, self._still_wanted(records), version)
        self._round = max((record.round or 0 for record in records), default=0)
        self._points = len({tuple(record.point.values()) for record in records})
        self._last_run = min(self._budget, self._health.finished + (allowance.runs or self._budget))
        self._deadline = time.monotonic() + 3600 * (allowance.hours or math.inf)
        self._stint = Stint(time.time(), time.time())
        self._assessment, self._next_assessment = Assessment(), 0.0
        self._dispatcher: Dispatcher | None = None
        self._fault: StudyError | None = None
        self._done: str | None = None
        self._nothing_to_choose_at: int | None = None
        self._shown: Progress | None = None

    def run(self) -> None:
        """Carry the study as far as it may go, and record why it stopped there."""
        reason = "interrupted"
        self._save_stint("")
        with ExitStack() as self._resources:
            try:
                reason = self._run_to_the_end()
            except StudyError as error:
                # Simulations in flight are left to finish, and the next run collects them.
                reason = f"stopped by a fault: {str(error).splitlines()[0]}"
                raise
            except Exception as error:
                reason = f"stopped by a fault: {error!r}"
                raise
            except BaseException:
                self._end_simulations()
                self._say("Interrupted. Run the study again to resume it.")
                raise
            finally:
                self._save_stint(reason)

    @property
    def has_work(self) -> bool:
        return bool(self._backlog) or self._budget - self._health.finished >= self._study.replicates

    @property
    def has_results(self) -> bool:
        return self._health.finished > 0

    def finish_assessment(self) -> None:
        """Assess all the runs, unless that has been done."""
        basis = basis_of(self._study, self._ledger.records())
        saved = Assessment.saved(self._file.results)
        self._assessment = saved if saved and saved.basis == basis else assess(self._study, self.sync, basis)
        self._assessment.save(self._file.results)
        self._show()

    def _run_to_the_end(self) -> str:
        told_to_stop = False
        while True:
            if self._stop.at_once:
                raise Interrupted
            if self._stop.gently and not told_to_stop:
                told_to_stop = True
                self._say(
                    f"Stopping: nothing new starts, and {len(self._backlog.running)} running simulations will finish. "
                    "Press Ctrl-C again to end them now."
                )
            self._collect_from_disk()
            with self._keeping_faults():
                self._choose()
                self._launch()
            self._show()
            if not self._backlog.running and not any(map(self._is_due, self._backlog.waiting.values())):
                return self._conclude()
            self._assess_if_due()
            self._collect()

    @contextmanager
    def _keeping_faults(self) -> Iterator[None]:
        """A fault stops the study only once the simulations in flight, which may have cost hours, are in."""
        try:
            yield
        except StudyError as error:
            if self._fault is None and self._backlog.running:
                self._say(f"{str(error).splitlines()[0]} Stopping once the running simulations have finished.")
            self._fault = self._fault or error

    @property
    def _room(self) -> int:
        """How many more attempts may start now."""
        if self._stop.gently or self._fault or time.monotonic() > self._deadline:
            return 0
        return self._last_run - self._health.finished - len(self._backlog.running)

    def _is_due(self, record: Record) -> bool:
        """Whether to send a waiting run to a worker: to start it, or to wait for a simulation that is still going."""
        return self._room > 0 or (under_way(record) and not self._fault and self._folder(record).is_running())

    def _choose(self) -> None:
        study, backlog = self._study, self._backlog
        self._health.check_outputs(round_is_over=not backlog)
        affordable = (self._budget - self._health.finished - len(backlog)) // study.replicates
        idle = self._nothing_to_choose_at == self._health.finished
        if self._done or idle or affordable <= 0 or self._room <= 0 or (backlog and study.dispatch == "rounds"):
            return
        self._health.check_success()
        capacity = self._cluster().capacity
        wanted = (
            study.batch_size if study.dispatch == "rounds" else math.ceil((capacity - len(backlog)) / study.replicates)
        )
        if wanted <= 0:
            return
        since = time.time()
        with self._stop.anywhere():
            learner = self.sync.learner
            learner.set_pending(backlog.points())
            self._done = learner.stop_reason()
            designed = self._points - len(self.sync.passed_over) // study.replicates
            # A map's first design goes out whole. An optimiser sizes its own, and it goes in ordinary batches.
            count = min(max(wanted, 0 if study.objective else learner.initial - designed), affordable)
            points = [] if self._done else learner.ask(count)
        self._stint = replace(self._stint, choosing_seconds=self._stint.choosing_seconds + time.time() - since)
        if not points:
            self._nothing_to_choose_at = self._health.finished
            return
        self._round += 1
        self._points += len(points)
        records = backlog.add_round(self._round, points)
        for observer in self._observers:
            observer.round_chosen(self._round, records)

    def _launch(self) -> None:
        backlog = self._backlog
        if self._dispatcher is None and not any(map(self._is_due, backlog.waiting.values())):
            return
        cluster = self._cluster()
        cluster.tend(demand=len(backlog.running) + min(len(backlog.waiting), max(self._room, 0)))
        for at, record in enumerate(list(islice(filter(self._is_due, backlog.ready()), cluster.free_slots))):
            worker = cluster.place(record.outcome.host if under_way(record) else "")
            if worker is None or not self._is_due(record):
                return
            if at == 0:
                self._setup.check_unchanged()
            record = backlog.start(record, worker.host)
            cluster.submit(
                record.id, self._setup.job(self._folder(record).path, record.point, record.seed or 0), worker
            )
            for observer in self._observers:
                observer.attempt_started(record)

    def _cluster(self) -> Dispatcher:
        if self._dispatcher is None:
            seconds = (record.outcome.seconds or 0.0 for record in self._ledger.records() if record.outcome.is_result)
            name = f"{self._ledger.token()}-{self._version}"
            dispatcher = Dispatcher(self._file, self._setup, name, max(seconds, default=0.0), self._say)
            self._dispatcher = self._resources.enter_context(dispatcher)
        return self._dispatcher

    def _collect(self) -> None:
        for run, outcome in self._cluster().collect(_POLL_SECONDS):
            if outcome or not self._backlog.requeue(run):
                self._record(run, outcome or Outcome(Status.LOST, WORKER_DIED, kind=Kind.MACHINE))
        if time.time() > self._stint.ended + _SAVE_SECONDS:
            self._save_stint("")

    def _collect_from_disk(self) -> None:
        """Outcomes that came while no worker was watching."""
        for record in [record for record in self._backlog.waiting.values() if under_way(record)]:
            if outcome := self._folder(record).outcome():
                self._record(record.id, outcome)

    def _record(self, run: int, outcome: Outcome) -> None:
        record, wait = self._backlog.finish(run, outcome)
        self.sync.add(record)
        record = self.sync.labeller.label(record)
        for observer in self._observers:
            observer.attempt_ended(record)
        with self._keeping_faults():
            if record.outcome.is_result:
                self._health.count(record)
            elif outcome.status is Status.ERROR:
                raise self._health.fault(record, outcome.cause)
            elif wait is None:
                self._say(f"Giving up on run {run} for now: {outcome.cause}.")
                self._health.give_up(record)
            elif wait:
                self._say(f"Run {run} was lost ({outcome.cause}). It is tried again in {spell_seconds(wait)}.")

    def _conclude(self) -> str:
        if self._fault:
            raise self._fault
        if self._stop.gently:
            raise Interrupted
        spent = self._health.finished >= self._budget or not self.has_work
        if not (spent or self._done) and self._room <= 0:
            return "paused after the runs or hours that it was allowed"
        if not (spent or self._done) and self._backlog.given_up:
            self._health.give_up(self._backlog.given_up[-1], nothing_else_to_do=True)
        self._health.check_outputs(round_is_over=True)
        self._health.check_success(at_the_end=True)
        return self._done or (f"the budget of {self._budget} runs is spent" if spent else "no point is left to try")

    def _end_simulations(self) -> None:
        unfinished = [*self._backlog.running.values(), *filter(under_way, self._backlog.waiting.values())]
        folders = {record.id: self._folder(record) for record in unfinished}
        for folder in folders.values():
            folder.cancel()
        deadline = time.monotonic() + 5
        if self._dispatcher:
            for run, outcome in self._dispatcher.cancel_all(deadline):
                self._backlog.finish(run, outcome)
                del folders[run]
        while any(folder.is_running() for folder in folders.values()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for run, folder in folders.items():
            if ended := folder.outcome():
                self._backlog.finish(run, ended)

    def _still_wanted(self, records: list[Record]) -> list[Record]:
        """The unfinished runs, less those that the study's present bounds and rules would not have chosen."""
        unfinished = [record for record in records if not record.outcome.is_result]
        unwanted = {
            record.id: record
            for record in unfinished
            if not under_way(record) and not self._study.space.fits(record.point)
        }
        self._ledger.update(replace(record, set_aside=True, simulator=None) for record in unwanted.values())
        return [record for record in unfinished if record.id not in unwanted]

    def _assess_if_due(self) -> None:
        """Only from runs that the learner has been told, and while the workers are busy."""
        told = len(self.sync.told) + len(self.sync.passed_over)
        begun = time.monotonic()
        if (
            self._backlog.running
            and told == self._health.finished != self._assessment.runs
            and begun > self._next_assessment
        ):
            with self._stop.anywhere():
                self._assessment = assess(self._study, self.sync)
            self._assessment.save(self._file.results)
            self._next_assessment = begun + (time.monotonic() - begun) / _ASSESSING_SHARE

    def _show(self) -> None:
        crashed, running = self._health.counts[Status.CRASHED], len(self._backlog.running)
        progress = Progress(self._health.finished, self._budget, crashed, running, self._backlog.lost, self._assessment)
        if progress != self._shown:
            self._shown = progress
            for observer in self._observers:
                observer.progressed(progress)

    def _save_stint(self, reason: str) -> None:
        self._stint = replace(self._stint, ended=time.time(), stop_reason=reason)
        if self._dispatcher:
            self._stint = replace(
                self._stint, slots=self._dispatcher.most_slots, slot_seconds=self._dispatcher.slot_seconds
            )
        self._ledger.save_stint(self._stint)

    def _folder(self, record: Record) -> RunFolder:
        return RunFolder(str(record.folder(self._file.results)))

    def _say(self, message: str) -> None:
        for observer in self._observers:
            observer.say(message)
