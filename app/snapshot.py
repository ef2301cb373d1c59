"""A study's ledger as it stood at one moment, which `status` and the report both read."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

from shoalmap.flows.loop.assessment import Assessment, assess, basis_of
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.validation import Validation
from shoalmap.study.ledger.labels import crashes_by_cause, kind_of, labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.lock import holder
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.spec.loading import StudyFile
from shoalmap.summary import Summary

if TYPE_CHECKING:
    from shoalmap.acquisitions.learner import Learner


class Snapshot:
    """It may be taken during a run."""

    def __init__(self, file: StudyFile, sync: LearnerSync | None = None) -> None:
        self.file, self.study = file, file.study
        with Ledger.reading(file.results) as ledger:
            self._reported = ledger.records()
            self.set_aside = labelled(self.study, ledger.records(set_aside=True))
            losses = ledger.losses()
            self.controls = ledger.controls()
            self.stints = ledger.stints()
            self.asked = ledger.asked()
            self._validation = Validation.latest(self.study, ledger)
        self.runs = labelled(self.study, self._reported)
        """Every run in order, finished or not, with its label under the study's present keys."""
        crashed = {run.id: run for run in [*self.runs, *self.set_aside] if run.outcome.status is Status.CRASHED}
        self.losses = [loss for loss in losses if not loss.was_a_crash(crashed.get(loss.run))]
        """Without the crashes that were doubted, run again and confirmed: the machine lost nothing there."""
        self._confirmations = len(losses) - len(self.losses)
        self.holder = holder(file.results)
        self.sync = sync or LearnerSync(self.study, self._reported)

    @property
    def learner(self) -> "Learner":
        """Told every finished run. `sync.told` then lists them in the order of its history."""
        return self.sync.learner

    @cached_property
    def basis(self) -> str:
        return basis_of(self.study, self._reported)

    @cached_property
    def known_assessment(self) -> Assessment | None:
        """What needs no fitting of models. During a run this is the run's latest, which may be a round behind."""
        saved = Assessment.saved(self.file.results)
        if saved and (self.holder or saved.basis == self.basis):
            return saved
        return Assessment() if self.holder or not any(run.outcome.is_result for run in self.runs) else None

    @cached_property
    def assessment(self) -> Assessment:
        if known := self.known_assessment:
            return known
        fresh = assess(self.study, self.sync, self.basis, self._validation)
        fresh.save(self.file.results)
        return fresh

    def summary(self) -> Summary:
        """What `shoalmap status` shows."""
        return self.summary_with(self.assessment)

    def summary_with(self, assessment: Assessment) -> Summary:
        outcomes = [run.outcome for run in self.runs]
        counts = Counter(outcome.status for outcome in outcomes)
        reason = self.stints[-1].stop_reason or "it was killed; `run` resumes it" if self.stints else None
        return Summary(
            name=self.study.name,
            budget=self.study.budget,
            runs=counts[Status.OK] + counts[Status.CRASHED],
            **{status.value: counts[status] for status in Status},
            set_aside=len(self.set_aside),
            passed_over=assessment.passed_over,
            crashes_by_cause=crashes_by_cause(outcomes),
            losses_by_cause=dict(Counter(kind_of(loss.cause) for loss in self.losses).most_common()),
            controls=len(self.controls),
            confirmations=self._confirmations,
            errors=list(dict.fromkeys(outcome.cause for outcome in outcomes if outcome.status is Status.ERROR)),
            assessed_runs=assessment.runs,
            result=assessment.result,
            estimated_error=assessment.result.values.get("estimated_error"),
            validation=assessment.validation,
            warning_sign=assessment.warning_sign,
            objective=self.study.objective,
            best=assessment.result.values.get("best"),
            running=self.holder,
            stop_reason=None if self.holder else reason,
        )
