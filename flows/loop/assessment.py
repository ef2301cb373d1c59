"""What the models say of a study. It is kept in a file, so that `status` need not fit them."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shoalmap.adapters.supervision.folder import write_json
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.problem import Problem
from shoalmap.study.spec.study import Study


@dataclass(frozen=True)
class Assessment:
    runs: int = 0
    """The finished runs that it rests on."""
    estimated_error: float | None = None
    warning_sign: dict[str, Any] | None = None
    best: dict[str, Any] | None = None
    """The best design's run, point, outputs, and its counts of runs and successes."""
    passed_over: int = 0
    """Finished runs that do not fit the study as it now stands."""
    basis: str = ""

    def save(self, results: Path) -> None:
        # Only a cache: a reader may lack the right to write here.
        with suppress(OSError):
            write_json(results / "assessment.json", asdict(self), durable=False)

    @classmethod
    def saved(cls, results: Path) -> "Assessment | None":
        try:
            return cls(**json.loads((results / "assessment.json").read_text()))
        except (OSError, ValueError, TypeError):
            return None


def basis_of(study: Study, records: list[Record]) -> str:
    """Changes whenever the assessment might."""
    keys = study.model_dump(mode="json", include={*Problem.model_fields, "simulator"} - {"budget"})
    outcomes = [(run.id, run.outcome.status, run.outcome.outputs) for run in records if run.outcome.is_result]
    return digest([keys, outcomes])


def assess(study: Study, sync: LearnerSync, basis: str = "") -> Assessment:
    learner = sync.learner
    runs, passed_over = len(sync.told) + len(sync.passed_over), len(sync.passed_over)
    if not sync.told:
        return Assessment(runs, passed_over=passed_over, basis=basis)
    sign = learner.warning_sign()
    error, best = None, None
    if not study.objective:
        error = learner.estimated_error()
    elif found := learner.best():
        best = asdict(found)
        best = {"run": sync.told[best.pop("index")].id, **best}
    return Assessment(runs, error, asdict(sign) if sign else None, best, passed_over, basis)
