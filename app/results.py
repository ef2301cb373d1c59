"""A study's runs, and what has been learned from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoalmap.acquisitions.results import Ranges
from shoalmap.activity import Activity
from shoalmap.flows.loop.assessment import Assessment
from shoalmap.snapshot import Snapshot
from shoalmap.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.learner import Learner

DURATION = "run_seconds"


class Results(Snapshot):
    """What `run` and `load` return: a snapshot of the ledger, with its tables, predictions and report."""

    @cached_property
    def activity(self) -> Activity:
        return Activity.of(self)

    def summary(self) -> Summary:
        """The counts and the answer. It has no stop reason once that has ceased to hold."""
        summary = super().summary()
        return (
            summary if summary.stop_reason is None or self.activity.stop_holds else replace(summary, stop_reason=None)
        )

    def status(self) -> str:
        """What `shoalmap status` shows."""
        return "\n".join(self.status_lines())

    def status_lines(self) -> Iterator[str]:
        """The counts come at once, even if the answer must wait for the models to be fitted."""
        yield from self.summary_with(Assessment()).count_lines()
        summary = self.summary()
        yield from (*summary.answer_lines(), *summary.state_lines(), *self.activity.lines())

    def table(self, *, set_aside: bool = False, durations: bool = False) -> "pd.DataFrame":
        """What `shoalmap export` writes: one row for each run."""
        import pandas as pd

        header, rows = self.rows(set_aside=set_aside, durations=durations)
        return pd.DataFrame(rows, columns=header)

    def rows(self, *, set_aside: bool = False, durations: bool = False) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of `table`, in plain values, with None for an empty cell."""
        runs = self.set_aside if set_aside else self.runs
        inputs = [*dict.fromkeys([*self.study.inputs, *(name for run in runs for name in run.point)])]
        given = dict.fromkeys(name for run in runs for name in run.outcome.outputs)
        outputs = [*dict.fromkeys([*given, *self.study.derive, *self.study.needed_outputs])]
        rows = [
            [
                *(run.id, *map(run.point.get, inputs), run.seed, run.outcome.status.value, run.outcome.cause),
                *map(self.study.derived.defined(run.point, run.outcome.outputs).get, outputs),
                *[run.outcome.seconds] * durations,
            ]
            for run in runs
        ]
        return ["run", *inputs, "seed", "status", "cause", *outputs, *[DURATION] * durations], rows

    def predict(
        self, points: Any, confidence: float | None = None, outputs: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """See `Learner.predict`."""
        return self._trained().predict(points, confidence, outputs)

    def safe_box(self, confidence: float = 0.95, around: Mapping[str, Any] | None = None) -> Ranges | None:
        """See `Learner.safe_box`."""
        return self._trained().safe_box(confidence, around)

    def sensitivity(self, output: str = "feasible") -> "pd.DataFrame":
        """See `Learner.sensitivity`."""
        return self._trained().sensitivity(output)

    def figures(
        self,
        *,
        axes: Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        box: bool = False,
        confidence: float = 0.95,
    ) -> dict[str, Any]:
        """The report's figures, by name. Maps run along `axes`, hold other inputs `at`, and may show the safe `box`."""
        from shoalmap.report import Slice, figures

        return figures(self, Slice.checked(self.study, axes, at, box, confidence))

    def report(
        self,
        *,
        axes: Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        box: bool = False,
        confidence: float = 0.95,
    ) -> Path:
        """Write the report, and return where it is. The options are those of `figures`."""
        from shoalmap.report import Slice, write_report

        return write_report(self, Slice.checked(self.study, axes, at, box, confidence))

    def _trained(self) -> "Learner":
        learner = self.learner
        if not self.sync.told:
            raise self.file.fault("there are no finished runs to predict from. Use `run` or `import` first.")
        return learner
