"""What `status` says beside the answer: what is running, how long is left, and whether the simulator has changed."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from shoalmap.flows.loop.assessment import state_of
from shoalmap.flows.loop.backlog import under_way
from shoalmap.flows.versions.fingerprint import Fingerprint, evident_changes
from shoalmap.snapshot import Snapshot
from shoalmap.study.ledger.ledger import LEDGER, Ledger
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.study import Study
from shoalmap.study.words import spell_running, spell_time_left

_WRITING_SECONDS = 2.0


@dataclass(frozen=True)
class Activity:
    study: Study
    running: Sequence[Record]
    ends_at: float | None
    changes: list[str]
    """In the simulator, since its runs were made."""
    stop_holds: bool
    """Whether the reason for which `run` last stopped would still stop it."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        file, study = snapshot.file, snapshot.study
        with Ledger.reading(file.results) as ledger:
            if snapshot.holder:
                return cls(study, list(filter(under_way, snapshot.runs)), ledger.note("ends_at"), [], False)
            changes, version = [], ledger.note("simulator")
            if version is not None and any(run.attempt and run.outcome.is_result for run in snapshot.runs):
                known = Fingerprint(**ledger.note("simulators")[version])
                changes = evident_changes(file, known, snapshot.stints[-1].started if snapshot.stints else 0.0)
            return cls(study, [], None, changes, _stop_holds(snapshot, ledger))

    def lines(self) -> Iterator[str]:
        yield from spell_running({run.title: run.point for run in self.running}, self.study.inputs)
        if self.ends_at:
            yield f"Time left: {spell_time_left(self.ends_at - time.time())}"
        if self.warning:
            yield self.warning

    @property
    def warning(self) -> str | None:
        if not self.changes:
            return None
        return (
            f"The simulator has changed since these runs were made ({', '.join(self.changes)}), so the results "
            "describe the earlier one. `run` will ask whether they still hold."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "running_runs": [{"run": run.id, "point": run.point, "host": run.outcome.host} for run in self.running],
            "seconds_left": self.ends_at and max(self.ends_at - time.time(), 0.0),
            "simulator_changes": self.changes,
        }


def _stop_holds(snapshot: Snapshot, ledger: Ledger) -> bool:
    study, file = snapshot.study, snapshot.file
    if not snapshot.stints or not (stint := snapshot.stints[-1]).stop_reason:
        return True
    if spent := re.fullmatch(r"the budget of (\d+) runs is spent", stint.stop_reason):
        finished = sum(run.outcome.is_result for run in snapshot.runs)
        return int(spent[1]) == study.budget and int(spent[1]) - finished < study.replicates
    if state := ledger.note("stopped_at"):
        return bool(state == state_of(study, snapshot.basis))
    # A ledger of format 1 has no such note.
    return max(path.stat().st_mtime for path in (file.path, file.results / LEDGER)) < stint.ended + _WRITING_SECONDS
