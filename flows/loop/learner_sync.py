"""Rebuild a Learner from the ledger's runs, and keep it up to date as more arrive."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import Labeller
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.study import Study

if TYPE_CHECKING:
    from shoalmap.acquisitions.learner import Learner


class LearnerSync:
    """Tells runs in the order of their numbers, not of their arrival, so that a seed always gives the same study."""

    def __init__(self, study: Study, records: Iterable[Record] = ()) -> None:
        self._study = study
        self.labeller = Labeller(study)
        self._results: list[Record] = []
        self._learner: Learner | None = None
        self._synced = 0
        self.told: list[Record] = []
        """The run behind each row of the learner's history, as of the last use of `learner`."""
        self.passed_over: dict[int, str] = {}
        """Why each other run cannot train it: the study's inputs or limits have changed since."""
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.outcome.is_result:
            self._results.append(record)
            if self.labeller.see(record):
                self._learner = None

    def forget(self, run_ids: Iterable[int]) -> None:
        """Drop runs that turned out not to be results after all. The learner is rebuilt without them."""
        gone = set(run_ids)
        kept = [record for record in self._results if record.id not in gone]
        if len(kept) < len(self._results):
            self._results, self._learner = kept, None
            self.told, self.passed_over = [], {}

    @property
    def learner(self) -> "Learner":
        if self._learner is None:
            # Imported here because commands that only read the ledger should not wait for SciPy.
            from shoalmap.acquisitions.learner import Learner

            self._learner, self._synced, self.told, self.passed_over = Learner.from_problem(self._study), 0, [], {}
        for record in sorted(self._results[self._synced :], key=lambda record: record.id):
            labelled = self.labeller.label(record)
            outcome = labelled.outcome
            try:
                outputs = outcome.outputs if outcome.status is Status.OK else None
                self._learner.tell(self._study.space.present(record.point), outputs, outcome.seconds)
                self.told.append(labelled)
            except StudyError as error:
                self.passed_over[record.id] = str(error)
        self._synced = len(self._results)
        return self._learner
