"""What the models say of a study. It is kept in a file, so that `status` need not fit them."""

import json
from array import array
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from shoalmap.acquisitions.results import Result
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.loop.validation import Validation
from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.files import write_json
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.problem import Problem
from shoalmap.study.spec.study import Study


@dataclass(frozen=True)
class Assessment:
    runs: int = 0
    """The finished runs that it rests on."""
    result: Result = field(default_factory=Result)
    warning_sign: dict[str, Any] | None = None
    passed_over: int = 0
    """Finished runs that do not fit the study as it now stands."""
    basis: str = ""
    validation: Result | None = None

    def save(self, results: Path) -> None:
        # Only a cache: a reader may lack the right to write here.
        with suppress(OSError):
            write_json(results / "assessment.json", asdict(self), durable=False)

    @classmethod
    def drop_unless(cls, basis: str, results: Path) -> None:
        """While a study runs, `status` shows whatever is saved, so that must not be of other keys or runs."""
        if (saved := cls.saved(results)) and saved.basis != basis:
            cls().save(results)

    @classmethod
    def saved(cls, results: Path) -> Assessment | None:
        try:
            kept = json.loads((results / "assessment.json").read_text())
            return cls(**kept | {name: Result(**kept[name]) for name in ("result", "validation") if kept[name]})
        except OSError, ValueError, TypeError, KeyError:
            return None


def basis_of(study: Study, records: list[Record]) -> str:
    """Changes whenever the assessment might."""
    keys = study.model_dump(mode="json", include={*Problem.model_fields, "simulator"} - {"budget"})
    finished = [run for run in records if run.outcome.is_result]
    runs = [(run.id, run.point, run.outcome.status, "\n".join(run.outcome.outputs)) for run in finished]
    # As bytes, since writing hundreds of outputs for each run as text would be the slowest part of `status`.
    values = b"".join(array("d", run.outcome.outputs.values()).tobytes() for run in finished)
    return digest([keys, runs, sha256(values).hexdigest(), _code_version()])


def state_of(study: Study, basis: str) -> str:
    """Changes whenever a reason to stop might cease to hold."""
    return digest([basis, study.model_dump(mode="json")])


def assess(study: Study, sync: LearnerSync, basis: str = "", validation: Validation | None = None) -> Assessment:
    """Without a `basis` it is for display during a run, and fits no model merely to look for a warning sign."""
    learner = sync.learner
    runs, passed_over = len(sync.told) + len(sync.passed_over), len(sync.passed_over)
    if not sync.told:
        return Assessment(runs, passed_over=passed_over, basis=basis)
    result = learner.result([run.id for run in sync.told])
    sign = learner.warning_sign() if basis or None in learner.goal.models.fitted else None
    tested = validation.score(sync) if validation else None
    return Assessment(runs, result, asdict(sign) if sign else None, passed_over, basis, tested)


@cache
def _code_version() -> str:
    """Of the models' source, since installs from a git URL may all have one version number."""
    package = Path(__file__).parents[2]
    files = sorted(file for part in ("acquisitions", "surrogates") for file in (package / part).rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
