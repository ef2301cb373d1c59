"""The labels that depend on the study's keys: an implausible, missing or undefined output makes a finished run a crash.

The ledger keeps outcomes as reported and these are worked out on reading, so mending a key relabels old runs.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.problem import stored_name
from shoalmap.study.spec.study import Study


class Labeller:
    def __init__(self, study: Study) -> None:
        self._study, self._needed, self._derived = study, study.needed_outputs, study.derived
        self._plausible = study.simulator.plausible if study.simulator else {}
        self._read = {stored_name(name, study.inputs) for name in study.simulator.read} if study.simulator else set()
        self.produced: dict[int | None, set[str]] = defaultdict(set)
        """The outputs that each version of the simulator has been seen to give."""
        self.named: dict[int | None, set[str]] = defaultdict(set)
        """Those, and the ones that it has said are missing."""

    def see(self, record: Record) -> bool:
        """Note the run's outputs. True if one is new, which may change earlier labels."""
        known = self.produced[record.simulator]
        # An output that the user added by importing is not one that the simulator gives.
        given = record.outcome.outputs.keys() - correction_of(record).outputs.keys()
        any_new = not known >= given
        known.update(given)
        self.named[record.simulator].update(given, record.outcome.missing)
        return any_new

    def label(self, record: Record) -> Record:
        record = with_new_inputs(self._study, record)
        fault = self._fault(record) if record.outcome.status is Status.OK else None
        if fault is None:
            return record
        kind, cause = fault
        return replace(record, outcome=replace(record.outcome, status=Status.CRASHED, cause=cause, kind=kind))

    def _fault(self, record: Record) -> tuple[Kind, str] | None:
        named = () if record.simulator is None else self.named[record.simulator]
        outputs = self._derived.added_to(record.point, record.outcome.outputs, named)
        for name in self._needed:
            if not math.isfinite(outputs.get(name, 0.0)):
                # Running it again would not change the arithmetic.
                return Kind.DECLARED, f"derived output {name} is not a finite number"
        for name, limit in self._plausible.items():
            if name in outputs and not limit.holds(outputs[name]):
                return Kind.BAD_OUTPUT, f"implausible {name}: {outputs[name]:.4e}"
        if record.simulator is None:
            return None
        needed = self._derived.sources(self._needed, named)
        for name in needed:
            if why := record.outcome.missing.get(name):
                return Kind.MISSING_OUTPUT, f"missing output {name}: {why}"
        produced = self.produced[record.simulator]
        if not record.outcome.outputs and (produced or needed):
            return Kind.MISSING_OUTPUT, "missing output: it gave none"
        # An output that no run gives is the study's mistake, not the point's.
        missing = [name for name in needed if name in produced and name not in outputs]
        # Nor is it the point's fault if a rule was never applied to the run, whose files may be gone.
        missing = [name for name in missing if name not in self._read or name in correction_of(record).outputs]
        return (Kind.MISSING_OUTPUT, f"missing output {missing[0]}") if missing else None


def with_new_inputs(study: Study, record: Record) -> Record:
    """`record`, with the `was` of each input that the study has gained since it was made."""
    new = {name: spec for name, spec in study.inputs.items() if spec.was is not None and name not in record.point}
    if not new:
        return record
    return replace(record, point=record.point | {name: spec.accept(spec.was) for name, spec in new.items()})


def labelled(study: Study, records: list[Record]) -> list[Record]:
    labeller = Labeller(study)
    for record in records:
        labeller.see(record)
    return [labeller.label(record) for record in records]


def kind_of(cause: str) -> str:
    """`cause` without the figures that differ from run to run."""
    return re.sub(r"(?<![\w.])-?\d+(\.\d+([eE][-+]?\d+)?|[eE][-+]?\d+)", "#", cause) or "no cause given"


def crashes_by_cause(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """The commonest first."""
    return dict(
        Counter(kind_of(outcome.cause) for outcome in outcomes if outcome.status is Status.CRASHED).most_common()
    )
