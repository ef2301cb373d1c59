"""What follows from each outcome: a result, a retry, a doubt, a control run, or giving up."""

import time
from collections.abc import Iterator
from dataclasses import replace

from shoalmap.flows.loop.attribution.evidence import Evidence, is_doubted
from shoalmap.flows.loop.attribution.wording import text_of
from shoalmap.flows.loop.backlog import Backlog, under_way
from shoalmap.flows.loop.finished import FinishedRuns
from shoalmap.flows.loop.health_checks import HealthChecks
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.observer import Observers
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record
from shoalmap.study.spec.study import Study
from shoalmap.study.units import counted, spell_seconds

_CRASHES_TO_TEST_AT_ONCE = 4
WORKER_DIED = Outcome(Status.LOST, "its worker died", kind=Kind.MACHINE)


class Recorder:
    def __init__(
        self,
        study: Study,
        backlog: Backlog,
        finished: FinishedRuns,
        sync: LearnerSync,
        health: HealthChecks,
        observers: Observers,
    ) -> None:
        self._study, self._backlog, self._finished, self._sync = study, backlog, finished, sync
        self._health, self._observers = health, observers
        self.evidence = Evidence(study, finished, backlog)
        self._crashes_in_a_row = 0
        self._reviewed: bool | None = None
        """The `surprises` of the last review. None if an outcome has come since."""

    def record(self, run: int, outcome: Outcome | None) -> None:
        """Store an outcome, or None if the run's worker has gone. Raises `StudyError` if the study must stop."""
        backlog = self._backlog
        record = backlog.running.get(run) or backlog.waiting[run]
        if outcome is None and self._look_again(record):
            return
        outcome = outcome or WORKER_DIED
        if outcome.kind is Kind.KILLED and backlog.was_killed(run):
            cause = f"out of memory ({outcome.cause} twice)"
            outcome = replace(outcome, status=Status.CRASHED, cause=cause, kind=Kind.OUT_OF_MEMORY)
        elif outcome.kind is Kind.TERMINATED:
            outcome = replace(outcome, status=Status.CRASHED, cause="exit code 143", hints={"SIGTERM": outcome.cause})
        record = replace(record, outcome=outcome)
        labelled = self._finished.labeller.label(record)
        self._reviewed = None
        if record.is_control:
            self._end_control(labelled)
        elif outcome.status is Status.LOST:
            self._lose(record, outcome.kind)
        elif labelled.outcome.status is Status.CRASHED and (kind := self.evidence.verdict(labelled)):
            self._lose(labelled, kind)
        else:
            self._observers.attempt_ended(self._accept(record))
        if outcome.status is Status.ERROR:
            raise self._health.fault(record, outcome.cause)

    def review(self, *, surprises: bool) -> None:
        """Settle the doubts that later runs have answered, and take back the crashes that they have put in doubt."""
        backlog = self._backlog
        if self._reviewed in (True, surprises):
            return
        self._reviewed = surprises
        for record in [record for record in backlog.given_up.values() if is_doubted(record.outcome)]:
            if self.evidence.can_test:
                backlog.requeue(record)
        for record in [record for record in backlog.waiting.values() if is_doubted(record.outcome)]:
            outcome = backlog.folder(record).outcome() if record.outcome.hints else None
            if outcome and self.evidence.is_cleared(record, outcome):
                self._accept(replace(record, outcome=outcome))
        if doubted := self.evidence.crashes_to_doubt(surprises=surprises):
            for record in doubted:
                del self._finished.crashes[record.id]
                backlog.finish(*self._as_lost(record, Kind.DOUBTED))
            self._sync.forget([record.id for record in doubted])
            which = f"Run {doubted[0].id}" if len(doubted) == 1 else counted(len(doubted), "run")
            self._observers.say(f"{which} may have failed through the machine's fault, and will be run again.")

    def ready(self, *, may_test: bool = True) -> Iterator[Record]:
        """The waiting runs that may start now. A control run is added if no other run can test the machine."""
        backlog, evidence = self._backlog, self.evidence
        doubted = [record for record in backlog.waiting.values() if is_doubted(record.outcome)]
        if not doubted:
            return filter(backlog.has_waited, list(backlog.waiting.values()))
        repeating = sum(record.attempt > 1 for record in backlog.running.values())
        others = len(backlog) - len(doubted) > repeating
        held = {record.id for record in doubted if not evidence.may_repeat(record, others_are_going=others)}
        if evidence.failed_controls and evidence.can_test:
            held |= {record.id for record in backlog.waiting.values() if not under_way(record)}
        # Under continuous dispatch something is always going, and an outage would use up the budget.
        failing = bool(held) and self._crashes_in_a_row >= _CRASHES_TO_TEST_AT_ONCE
        testing = any(record.is_control for record in (*backlog.waiting.values(), *backlog.running.values()))
        if may_test and (len(held) == len(backlog) or failing) and not testing and evidence.can_test:
            self._add_control(doubted)
        return (
            record for record in list(backlog.waiting.values()) if record.id not in held and backlog.has_waited(record)
        )

    def _accept(self, record: Record) -> Record:
        self._backlog.finish(record)
        if record.outcome.is_result:
            self._sync.add(record)
            record = self._finished.add(record)
            self.evidence.learn_from(record)
            self._crashes_in_a_row = self._crashes_in_a_row + 1 if record.id in self._finished.crashes else 0
        return record

    def _as_lost(self, record: Record, kind: Kind) -> tuple[Record, Loss | None]:
        outcome = record.outcome
        cause = outcome.status is Status.CRASHED and self.evidence.wording.hint(outcome)
        lost = replace(outcome, status=Status.LOST, cause=cause or outcome.cause, kind=kind)
        when = min(outcome.ended or time.time(), time.time())
        loss = Loss(record.id, record.attempt, lost.cause, outcome.host, when, kind, text_of(outcome))
        return replace(record, outcome=lost), None if kind is Kind.INTERRUPTED else loss

    def _lose(self, record: Record, kind: Kind) -> None:
        backlog, say = self._backlog, self._observers.say
        record, loss = self._as_lost(record, kind)
        backlog.finish(record, loss)
        self._observers.attempt_ended(record)
        cause = record.outcome.cause
        if kind is Kind.DOUBTED and self.evidence.can_test:
            say(f"Run {record.id} failed, perhaps through the machine's fault ({cause}). It will be run again.")
        elif backlog.is_spent(record.id):
            say(f"Giving up on run {record.id} for now: {cause}.")
            backlog.give_up(record.id)
            self._health.give_up(record)
        elif loss:
            wait = spell_seconds(backlog.wait_after(backlog.times_lost(record.id)))
            say(f"Run {record.id} was lost ({cause}). It is tried again in {wait}.")

    def _look_again(self, record: Record) -> bool:
        """Its simulation may have outlived its worker, so the next free slot goes to look.

        A run that left no trace here may be what kills its workers, so that spends a retry. False if none is left.
        """
        backlog, loss = self._backlog, None
        if not backlog.folder(record).has_started():
            if record.is_control or backlog.times_lost(record.id) >= self._study.cluster.retries:
                return False
            loss = Loss(record.id, record.attempt, WORKER_DIED.cause, record.outcome.host, time.time())
        backlog.requeue(record, loss)
        return True

    def _failed_controls(self) -> list[Control]:
        """Those that count against this call's retries."""
        return [control for control in self.evidence.failed_controls if control.chosen >= self._backlog.since]

    def _add_control(self, doubted: list[Record]) -> None:
        failed = self._failed_controls()
        wait = self._backlog.wait_after(len(failed))
        if failed and time.time() < (failed[-1].outcome.ended or failed[-1].chosen) + wait:
            return
        success = self.evidence.success_to_repeat()
        if not failed:
            self._observers.say(f"Repeating run {success.id}, which succeeded, to test the machine.")
        # Never before the failures that it tests, whatever their hosts' clocks said.
        self._backlog.add_control(success, max(time.time(), *(record.outcome.ended or 0.0 for record in doubted)))

    def _end_control(self, record: Record) -> None:
        backlog = self._backlog
        backlog.finish(record)
        control = backlog.controls[-record.id]
        self.evidence.learn_from_control(control)
        self._observers.attempt_ended(record)
        if record.outcome.status in (Status.OK, Status.ERROR) or record.outcome.kind is Kind.INTERRUPTED:
            return
        self.review(surprises=False)
        failures = len(self._failed_controls())
        finding = f"the machine is at fault: run {control.run} once succeeded, and now fails ({record.outcome.cause})."
        if failures > self._study.cluster.retries:
            mend = "The runs that failed with it are not crashes. Run again once the machine is mended."
            raise self._health.fault(record, f"{finding} {mend}")
        self._observers.say(f"Waiting {spell_seconds(backlog.wait_after(failures))}, since {finding}")
