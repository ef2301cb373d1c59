"""Decide from other runs whether a failure is a crash. All of it is worked out from the ledger, so it survives a kill.

A doubted failure is lost until it is run again. It is a crash if it then fails again, after some run has shown that
the machine works. When no ordinary run is left to show that, a control run does.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from shoalmap.flows.loop.attribution.wording import Wording, lines_of, text_of
from shoalmap.flows.loop.backlog import Backlog
from shoalmap.flows.loop.finished import FinishedRuns
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record
from shoalmap.study.spec.study import Study


@dataclass(frozen=True)
class DoubtSettings:
    very_unlikely: float = 5e-3
    """Crashes less likely than this are always checked. Each needless check past the allowance divides it by 10."""
    unlikely: float = 0.1
    """Crashes less likely than this are checked while the allowance lasts."""
    allowance: float = 0.02
    """The share of runs that may be spent on checks that find nothing."""
    hinted_failures: int = 3
    """Failures at one point that outweigh words about the machine."""
    outage_like_failures: int = 3
    """Repeats, each after a success, that outweigh being worded like a known outage, since outages come back."""
    window: int = 1000
    """The latest runs that are searched for surprises."""


class Evidence:
    def __init__(self, study: Study, finished: FinishedRuns, backlog: Backlog) -> None:
        self._study, self._finished, self._backlog = study, finished, backlog
        self._settings = DoubtSettings()
        self.wording = Wording()
        self._successes: list[tuple[float, float]] = []
        """When each began and ended."""
        self._last_success = 0.0
        self._misfits: set[int] = set()
        """Runs whose inputs the study has changed since. They can be neither repeated nor placed among the others."""
        for record in finished.in_order():
            self.learn_from(record)
        for control in backlog.controls.values():
            self.learn_from_control(control)

    def learn_from(self, record: Record) -> None:
        """Take in a run that has its result."""
        try:
            self._study.space.present(record.point)
        except StudyError:
            self._misfits.add(record.id)
        outcome = record.outcome
        if outcome.status is Status.CRASHED:
            if self._is_confirmed(record.id):
                self.wording.lasting.add(lines_of(self._doubts(record.id)[-1].log_tail) & lines_of(text_of(outcome)))
        # A run that gave no output may yet turn out to lack one.
        elif outcome.started and outcome.ended and (outcome.outputs or not outcome.hints):
            self.wording.harmless |= lines_of(text_of(outcome))
            self.wording.transient.update(*(lines_of(loss.log_tail) for loss in self._doubts(record.id)))
            self._note_success(outcome.started, outcome.ended)

    def learn_from_control(self, control: Control) -> None:
        if control.outcome.status is Status.OK:
            self._note_success(control.chosen, control.chosen)
        elif control.outcome.status is Status.CRASHED:
            self.wording.transient |= lines_of(text_of(control.outcome))

    def verdict(self, record: Record, *, is_new: bool = True) -> Kind | None:
        """For a run labelled as crashed: the kind of loss that it is instead, if any."""
        outcome = record.outcome
        if not _open_to_doubt(record):
            return None
        if self.wording.is_the_machines(outcome):
            return Kind.MACHINE if is_new else Kind.DOUBTED
        if is_new and self._may_have_met_an_outage(record):
            return Kind.DOUBTED
        if not (self.wording.is_suspect(outcome) or outcome.kind is Kind.TERMINATED):
            return None
        ends = [*(loss.time for loss in self._doubts(record.id)), outcome.ended or time.time()]
        tested = [self._worked_between(*pair) for pair in pairwise(ends)]
        if self.wording.repeats_an_outage(outcome):
            proved = sum(tested) >= self._settings.outage_like_failures
        else:
            proved = len(ends) >= self._settings.hinted_failures and tested[-1]
        return None if proved else Kind.DOUBTED

    def crashes_to_doubt(self, *, surprises: bool) -> list[Record]:
        """Recorded crashes that later runs have put in doubt: by their words, or as `surprises`."""
        crashes = self._finished.crashes
        if beside := [record for record in self._beside_an_outage() if record.id not in self._misfits]:
            return beside
        # One at a time, since confirming one crash also confirms those that are worded like it.
        if any(map(self._doubts, (*self._backlog.waiting, *self._backlog.running))):
            return []
        repeatable = (record for record in crashes.values() if record.id not in self._misfits)
        suspect = next((record for record in repeatable if self.verdict(record, is_new=False)), None)
        found = suspect or (self._most_surprising() if surprises else None)
        return [found] if found else []

    def is_cleared(self, record: Record, reported: Outcome) -> bool:
        """Whether a run that waits in doubt for its words alone has since had them explained."""
        for_its_words = record.outcome.cause in reported.hints.values()
        return for_its_words and reported.is_result and not (self.failed_controls or self.wording.is_suspect(reported))

    def may_repeat(self, record: Record, *, others_are_going: bool) -> bool:
        """Whether another attempt at a doubted run could tell anything now."""
        if not self.can_test:
            return not others_are_going
        doubts = self._doubts(record.id)
        if self.failed_controls or not doubts:
            return not self.failed_controls
        # Most faults that a log names are brief, so one plain retry comes before a control run.
        return self._last_success >= doubts[-1].time or (len(doubts) == 1 and bool(self.wording.hint(record.outcome)))

    @property
    def can_test(self) -> bool:
        """Whether there is a success to repeat as a control run."""
        return next(self._repeatable(), None) is not None

    @property
    def failed_controls(self) -> list[Control]:
        """Those since the last success. While there is one, the machine is taken to be down."""
        return [
            control
            for control in self._backlog.controls.values()
            if control.chosen > self._last_success
            and control.outcome.status is not Status.PENDING
            and control.outcome.kind is not Kind.INTERRUPTED
        ]

    def success_to_repeat(self) -> Record:
        """The quickest of the latest simulator. After a failure it is another, in case that one was just unreliable."""
        ranked = sorted(self._repeatable(), key=lambda record: (-(record.simulator or 0), record.outcome.seconds))
        return ranked[len(self.failed_controls) % len(ranked)]

    def _repeatable(self) -> Iterator[Record]:
        successes = self._finished.successes.values()
        return (record for record in successes if _as_simulated(record) and record.id not in self._misfits)

    def _doubts(self, run: int) -> list[Loss]:
        return [loss for loss in self._backlog.losses.get(run, ()) if loss.kind is Kind.DOUBTED]

    def _note_success(self, started: float, ended: float) -> None:
        self._successes.append((started, ended))
        self._last_success = max(self._last_success, started)

    def _worked_between(self, start: float, end: float) -> bool:
        return any(start <= started and ended <= end for started, ended in reversed(self._successes))

    def _may_have_met_an_outage(self, record: Record) -> bool:
        """Whether a repeat failed in a new way, while nothing has succeeded since some other run crashed."""
        doubts, outcome = self._doubts(record.id), record.outcome
        return (
            0 < len(doubts) < self._settings.hinted_failures
            and self.wording.differs(doubts[-1].log_tail, outcome)
            and not self.wording.is_confirmed_crash(outcome)
            and self.can_test
            and any((crash.outcome.ended or 0) > self._last_success for crash in self._finished.crashes.values())
        )

    def _is_confirmed(self, run: int) -> bool:
        """Whether it is a crash that failed the same way when it was run again."""
        doubts, record = self._doubts(run), self._finished.crashes.get(run)
        return bool(record and doubts and not self.wording.differs(doubts[-1].log_tail, record.outcome))

    def _failed_in_two_ways(self, crash: Record) -> bool:
        return any(self.wording.differs(loss.log_tail, crash.outcome) for loss in self._doubts(crash.id))

    def _beside_an_outage(self) -> Iterator[Record]:
        """Crashes in one streak with a failure that was the machine's, and that share some of its words."""
        successes, crashes = self._finished.successes, self._finished.crashes
        doubted = {run for run in self._backlog.losses if self._doubts(run)}
        settled = doubted if self.failed_controls else {run for run in doubted if run in successes or run in crashes}
        if proved := {run for run in settled if run not in crashes or self._failed_in_two_ways(crashes[run])}:
            for _, group in groupby(
                sorted({*successes, *crashes, *doubted}), lambda run: run in doubted or run in crashes
            ):
                streak = set(group)
                lines = lines_of("\n".join(loss.log_tail for run in streak & proved for loss in self._doubts(run)))
                for record in [crashes[run] for run in sorted(streak - doubted) if lines and run in crashes]:
                    if _open_to_doubt(record) and lines & self.wording.own(record.outcome):
                        yield record

    def _wasted(self, confirmed: set[int]) -> int:
        """The checks that found nothing: repeats and control runs that confirmed a crash, less the outages found."""
        finished = self._finished
        passed = sum(control.outcome.status is Status.OK for control in self._backlog.controls.values())
        right = sum(run in finished.successes for run in self._backlog.losses if self._doubts(run))
        return max(len(confirmed) + min(passed, len(confirmed)) - right, 0)

    def _most_surprising(self) -> Record | None:
        finished, settings, space = self._finished, self._settings, self._study.space
        if not finished.crashes or not self.can_test:
            return None
        from shoalmap.flows.loop.attribution.surprise import Surprises

        records = [run for run in finished.in_order()[-settings.window :] if run.id not in self._misfits]
        crashes = {run.id: self.wording.own(run.outcome) for run in records if run.id in finished.crashes}
        confirmed = set(filter(self._is_confirmed, finished.crashes))
        doubtful = {run for run in crashes if not self._doubts(run) and _open_to_doubt(finished.crashes[run])}
        if not doubtful:
            return None
        surprises = Surprises([run.id for run in records], space.encode([run.point for run in records]), crashes)
        left = int(settings.allowance * len(finished)) - self._wasted(confirmed)
        # The last check of the allowance is kept for new words, which are the likeliest sign of an outage.
        found = [
            surprise
            for surprise in surprises.of_streaks(doubtful, confirmed)
            if surprise.chance < settings.very_unlikely * 10.0 ** min(left, 0)
            or (surprise.chance < settings.unlikely and left > (0 if surprise.newly_worded else 1))
        ]
        if left > 1 and not found:
            found = list(surprises.out_of_place(doubtful, confirmed))
        return finished.crashes[min(found, key=lambda surprise: surprise.chance).run] if found else None


def is_doubted(outcome: Outcome) -> bool:
    return outcome.status is Status.LOST and outcome.kind is Kind.DOUBTED


def _as_simulated(record: Record) -> bool:
    """Whether its outcome is one that we saw, and not one that was imported or corrected."""
    return record.attempt > 0 and record.outcome.seconds is not None and correction_of(record).status is None


def _open_to_doubt(record: Record) -> bool:
    return _as_simulated(record) and record.outcome.kind not in (Kind.DECLARED, Kind.OUT_OF_MEMORY)
