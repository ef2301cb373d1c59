"""A study's runs, and what has been learned from them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoalmap.flows.loop.assessment import Assessment, assess, basis_of
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.lock import holder
from shoalmap.study.spec.loading import StudyFile
from shoalmap.summary import Summary, summarise

if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.learner import Learner


class Results:
    """The ledger as it stood when this was made. That may be during a run."""

    def __init__(self, file: StudyFile, sync: LearnerSync | None = None) -> None:
        self.file, self.study = file, file.study
        with Ledger.reading(file.results) as ledger:
            self._reported = ledger.records()
            self.set_aside = labelled(self.study, ledger.records(set_aside=True))
            self.losses = ledger.losses()
            self.stints = ledger.stints()
            self.asked = ledger.asked()
        self.runs = labelled(self.study, self._reported)
        """Every run in order, finished or not, with its label under the study's present keys."""
        self.holder = holder(file.results)
        self.sync = sync or LearnerSync(self.study, self._reported)

    @property
    def learner(self) -> "Learner":
        """Told every finished run. `sync.told` then lists them in the order of its history."""
        return self.sync.learner

    @cached_property
    def assessment(self) -> Assessment:
        """During a run this is the run's latest, which may be a round behind."""
        saved, basis = Assessment.saved(self.file.results), basis_of(self.study, self._reported)
        if saved and saved.basis == basis:
            return saved
        if self.holder or not any(run.outcome.is_result for run in self.runs):
            return saved if saved and self.holder else Assessment()
        fresh = assess(self.study, self.sync, basis)
        fresh.save(self.file.results)
        return fresh

    def summary(self) -> Summary:
        """What `shoalmap status` shows."""
        return summarise(self)

    def table(self, *, set_aside: bool = False) -> "pd.DataFrame":
        """What `shoalmap export` writes: one row for each run."""
        import pandas as pd

        header, rows = self.rows(set_aside=set_aside)
        return pd.DataFrame(rows, columns=header)

    def rows(self, *, set_aside: bool = False) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of `table`, in plain values, with None for an empty cell."""
        runs = self.set_aside if set_aside else self.runs
        inputs = [*dict.fromkeys([*self.study.inputs, *(name for run in runs for name in run.point)])]
        outputs = [
            *dict.fromkeys([*(name for run in runs for name in run.outcome.outputs), *self.study.needed_outputs])
        ]
        rows = [
            [
                *(run.id, *map(run.point.get, inputs), run.seed, run.outcome.status.value, run.outcome.cause),
                *map(run.outcome.outputs.get, outputs),
            ]
            for run in runs
        ]
        return ["run", *inputs, "seed", "status", "cause", *outputs], rows

    def predict(self, points: Any, confidence: float | None = None) -> "pd.DataFrame":
        """See `Learner.predict`."""
        learner = self.learner
        if not self.sync.told:
            raise self.file.fault("there are no finished runs to predict from. Use `run` or `import` first.")
        return learner.predict(points, confidence)

    def figures(self) -> dict[str, Any]:
        """The report's Matplotlib figures, by name."""
        from shoalmap.report import figures

        return figures(self)

    def report(self) -> Path:
        """Write the report, and return where it is."""
        from shoalmap.report import write_report

        return write_report(self)
