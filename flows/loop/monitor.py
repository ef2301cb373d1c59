"""Keep the figures that are shown of a running study up to date."""

import time
from itertools import chain

from shoalmap.flows.loop.assessment import Assessment, assess, basis_of
from shoalmap.flows.loop.observer import Progress
from shoalmap.flows.loop.open_study import OpenStudy
from shoalmap.flows.loop.stopping import Stop
from shoalmap.flows.loop.validation import Validation

# Figures that are only for display may take this share of the time.
_ASSESSING_SHARE = 0.05


class Monitor:
    def __init__(self, study: OpenStudy, stop: Stop) -> None:
        self._study, self._stop = study, stop
        self._assessment, self._next_assessment = Assessment(), 0.0
        self._shown: Progress | None = None
        Assessment.drop_unless(basis_of(study.file.study, study.ledger.records()), study.file.results)

    def assess_if_due(self) -> None:
        """Only from runs that the learner has been told, and while the workers are busy."""
        study, begun = self._study, time.monotonic()
        told = len(study.sync.told) + len(study.sync.passed_over)
        if (
            study.backlog.running
            and told == len(study.finished) != self._assessment.runs
            and begun > self._next_assessment
        ):
            with self._stop.anywhere():
                self._assessment = assess(
                    study.file.study, study.sync, validation=Validation.latest(study.file.study, study.ledger)
                )
            self._assessment.save(study.file.results)
            self._next_assessment = begun + (time.monotonic() - begun) / _ASSESSING_SHARE

    def assess_all(self) -> None:
        """Assess all the runs, unless that has been done."""
        file = self._study.file
        basis, saved = basis_of(file.study, self._study.ledger.records()), Assessment.saved(file.results)
        if saved and saved.basis == basis:
            self._assessment = saved
        else:
            validation = Validation.latest(file.study, self._study.ledger)
            self._assessment = assess(file.study, self._study.sync, basis, validation)
        self._assessment.save(file.results)
        self.show()

    def show(self, ends_at: float | None = None) -> None:
        study = self._study
        lost = sum(
            not loss.was_a_crash(study.finished.crashes.get(loss.run)) for loss in chain(*study.backlog.losses.values())
        )
        crashed, running = len(study.finished.crashes), tuple(study.backlog.running.values())
        progress = Progress(
            len(study.finished), study.budget, crashed, len(running), lost, self._assessment, running, ends_at
        )
        if progress != self._shown:
            self._shown = progress
            study.observers.progressed(progress)
