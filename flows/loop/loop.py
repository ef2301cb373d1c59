"""The study loop: choose points, send them to Dask's workers, and record what happened."""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral, Real
from statistics import fmean

from shoalmap.flows.dask.dispatch import CANCEL_SECONDS, Dispatcher
from shoalmap.flows.loop.backlog import under_way
from shoalmap.flows.loop.monitor import Monitor
from shoalmap.flows.loop.open_study import OpenStudy, reason_from
from shoalmap.flows.loop.stopping import Interrupted, Stop
from shoalmap.flows.loop.time_left import EndForecast
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.record import Record, Stint

_POLL_SECONDS = 0.1
_SAVE_SECONDS = 10.0
# While runs are going, looking for outages may take this share of the time.
_REVIEWING_SHARE = 0.05
# Under continuous dispatch, looking ahead may take this share of a run's time.
_CHOOSING_SHARE = 0.03
_LEAST_CHOOSING_SECONDS = 3.0


@dataclass(frozen=True)
class Allowance:
    """How far one call may carry the study. Runs that have started always finish."""

    runs: int | None = None
    hours: float | None = None

    def __post_init__(self) -> None:
        for name, value, kind in (("runs", self.runs, Integral), ("hours", self.hours, Real)):
            if value is not None and not (isinstance(value, kind) and value >= 0):
                raise StudyError(f"{name}: found {value!r}. Give a number of {name} that is 0 or more, or None.")


class StudyLoop:
    def __init__(self, study: OpenStudy, monitor: Monitor, stop: Stop, allowance: Allowance) -> None:
        self._study, self._backlog, self._monitor, self._stop = study, study.backlog, monitor, stop
        runs = study.budget if allowance.runs is None else allowance.runs
        self._last_run = min(study.budget, len(study.finished) + runs)
        self._deadline = time.monotonic() + 3600 * (math.inf if allowance.hours is None else allowance.hours)
        self._stint = Stint(time.time(), time.time())
        self._dispatcher: Dispatcher | None = None
        self._next_review = self._last_choice = 0.0
        self._forecast = EndForecast(study.finished, self._stint.started, self._deadline)

    def run(self) -> None:
        """Carry the study as far as it may go, and record why it stopped there."""
        reason = "interrupted"
        self._save_stint("")
        with ExitStack() as self._resources:
            try:
                reason = self._run_to_the_end()
            except Exception as error:
                # Running simulations are left to finish, and the next run collects them.
                reason = reason_from(error)
                raise
            except BaseException:
                self._end_simulations()
                self._study.observers.say("Interrupted. Run the study again to resume it.")
                raise
            finally:
                self._save_stint(reason)

    def _run_to_the_end(self) -> str:
        study, backlog, told_to_stop = self._study, self._backlog, False
        while not self._stop.at_once:
            if self._stop.gently and not told_to_stop:
                told_to_stop = True
                study.observers.say(
                    f"Stopping: nothing new starts, and {len(backlog.running)} running simulations will finish. "
                    "Press Ctrl-C again to end them now."
                )
            study.collect_from_disk()
            with study.keeping_faults():
                self._review()
                self._choose()
                self._launch()
            self._forecast.update(len(backlog.running), max(self._room, 0))
            self._monitor.show(self._forecast.ends_at)
            if not backlog.running and not any(map(self._is_due, backlog.waiting.values())):
                if self._stop.gently and not study.fault:
                    break
                return study.stop_reason(paused=self._room <= 0)
            self._monitor.assess_if_due()
            for run, outcome in self._cluster().collect(_POLL_SECONDS):
                study.record(run, outcome)
            if time.time() > self._stint.ended + _SAVE_SECONDS:
                self._save_stint("")
        raise Interrupted

    @property
    def _room(self) -> int:
        """How many more attempts may start now."""
        if self._stop.gently or self._study.fault or time.monotonic() >= self._deadline:
            return 0
        return self._last_run - len(self._study.finished) - len(self._backlog.running)

    def _is_due(self, record: Record) -> bool:
        """Whether to send a waiting run to a worker: to start it, or to wait for a simulation that is still going."""
        if self._room > 0:
            return True
        return under_way(record) and not self._study.fault and self._backlog.folder(record).is_running()

    def _review(self) -> None:
        begun = time.monotonic()
        if not self._backlog.running or begun > self._next_review:
            # A round is judged whole, so that the order in which its runs end does not matter.
            self._study.recorder.review(surprises=not self._backlog or self._study.file.study.dispatch != "rounds")
            self._next_review = begun + (time.monotonic() - begun) / _REVIEWING_SHARE

    def _choose(self) -> None:
        study, keys = self._study, self._study.file.study
        study.health.check_outputs(round_is_over=not self._backlog)
        in_rounds = keys.dispatch == "rounds"
        if not study.may_choose or self._room <= 0 or (self._backlog and in_rounds):
            return
        # The workers start while the first points are chosen.
        free = self._cluster().capacity - len(self._backlog)
        if in_rounds or free > 0:
            if self._backlog.waiting:
                self._launch()  # What has been chosen need not wait for the rest.
            wanted, seconds = (keys.batch_size, math.inf) if in_rounds else self._paced(free)
            since = time.time()
            with self._stop.anywhere():
                study.propose(wanted, seconds)
            self._last_choice = time.time() - since
            self._stint = replace(self._stint, choosing_seconds=self._stint.choosing_seconds + self._last_choice)

    def _paced(self, free: int) -> tuple[int, float]:
        """How many points to choose for `free` slots, and in what time, so that choosing keeps up with the workers.

        Slots stand idle meanwhile, so each pause is kept short beside a run, and spare points make the pauses rare.
        """
        study, capacity = self._study, self._cluster().capacity
        lengths = [record.outcome.seconds for record in study.finished.in_order() if record.outcome.seconds]
        length = fmean(lengths) if lengths else math.inf
        spare = int(capacity * min(3 * self._last_choice / length, 1))
        seconds = max(_CHOOSING_SHARE * length, _LEAST_CHOOSING_SECONDS)
        return math.ceil((free + spare) / study.file.study.replicates), seconds

    def _launch(self) -> None:
        backlog = self._backlog
        if self._dispatcher is None and not any(map(self._is_due, backlog.waiting.values())):
            return
        cluster = self._cluster()
        ready = filter(self._is_due, self._study.recorder.ready(may_test=self._room > 0))
        cluster.scale_for(demand=len(backlog.running) + min(len(backlog.waiting), max(self._room, 0)))
        for at, record in enumerate(list(islice(ready, cluster.free_slots))):
            host = record.outcome.host
            worker = cluster.place(host) if under_way(record) else cluster.place("", avoid=host)
            if worker is None or not self._is_due(record):
                return
            if at == 0:
                self._study.setup.check_unchanged()
            cluster.submit(record.id, self._study.start(record, worker.host), worker)

    def _cluster(self) -> Dispatcher:
        if self._dispatcher is None:
            study = self._study
            seconds = (record.outcome.seconds or 0.0 for record in study.finished.in_order())
            longest = max(seconds) if study.finished.successes else 0.0
            name = f"{study.ledger.token()}-{study.version}"
            dispatcher = Dispatcher(study.file, study.setup, name, longest, study.observers.say)
            self._dispatcher = self._resources.enter_context(dispatcher)
        return self._dispatcher

    def _end_simulations(self) -> None:
        backlog = self._backlog
        unfinished = [*backlog.running.values(), *filter(under_way, backlog.waiting.values())]
        folders = {record.id: backlog.folder(record) for record in unfinished}
        for folder in folders.values():
            folder.cancel()
        deadline = time.monotonic() + CANCEL_SECONDS
        for run, outcome in self._dispatcher.cancel_all() if self._dispatcher else ():
            if folders.pop(run, None):
                self._study.record(run, outcome)
        while any(folder.is_running() for folder in folders.values()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for run, folder in folders.items():
            if ended := folder.outcome():
                self._study.record(run, ended)

    def _save_stint(self, reason: str) -> None:
        self._stint = replace(self._stint, ended=time.time(), stop_reason=reason)
        if cluster := self._dispatcher:
            self._stint = replace(self._stint, slots=cluster.most_slots, slot_seconds=cluster.slot_seconds)
        self._study.save_stint(self._stint, self._forecast.ends_at)
