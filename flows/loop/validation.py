"""Test a study's answer on fresh runs. What it claims is in the ledger before any of them is made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from shoalmap.acquisitions.results import Result
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.spec.problem import MAX_RUNS, Problem
from shoalmap.study.spec.study import Study
from shoalmap.study.units import counted

if TYPE_CHECKING:
    from shoalmap.flows.loop.open_study import OpenStudy

_NOTE = "validations"
_HOW_TO_SEARCH = {"budget", "initial", "start", "strategy", "seed", "stop_at_error", "crash_handling", "warning_sign"}


@dataclass(frozen=True)
class Validation:
    question: str
    """A digest of the keys that say what is sought. Under other keys, the claims mean nothing."""
    after: int
    """The runs on which the answer rested."""
    runs: list[list[int]]
    """For each point of the plan, the numbers of its runs."""
    plan: dict[str, Any]

    @classmethod
    def latest(cls, study: Study, ledger: Ledger) -> "Validation | None":
        kept = [one for one in ledger.note(_NOTE) or () if one["question"] == _question(study)]
        return cls(**kept[-1]) if kept else None

    @property
    def run_ids(self) -> set[int]:
        return {run for some in self.runs for run in some}

    def score(self, sync: LearnerSync) -> Result | None:
        """From the points whose runs have all finished. None if there are none."""
        import numpy as np

        from shoalmap.acquisitions.safe_box.validation import score_box
        from shoalmap.acquisitions.sampling import Plan

        goal, rows = sync.learner.goal, {record.id: row for row, record in enumerate(sync.told)}
        done = [at for at, some in enumerate(self.runs) if all(run in rows for run in some)]
        if not done:
            return None
        runs = goal.data.take(np.array([rows[run] for at in done for run in self.runs[at]]))
        # Pooled by their place in the plan, since it may name one point many times.
        replicates = len(self.runs[0])
        pooled = replace(runs, rows=np.repeat(done, replicates)[:, None].astype(float)).pooled
        score = score_box if "box" in self.plan["claims"] else goal.score_validation
        result = score(Plan(**self.plan).take(done), replace(pooled, rows=runs.rows[::replicates]))
        planned = len(self.run_ids)
        some = f"{len(runs)} of " * (len(runs) < planned) + counted(planned, "fresh run")
        title = f"Validation on {some}, of the answer after {counted(self.after, 'run')}:"
        values = {"runs": len(runs), "planned": planned, "after": self.after, **result.values}
        return Result(values, [title, *(f"  {line}" for line in result.lines)])


def fresh_runs(count: int, study: "OpenStudy", box: tuple[float, Mapping[str, Any] | None] | None = None) -> set[int]:
    """Plan a validation and add its runs to the backlog, unless the latest was cut short. Return their numbers.

    With `box`, which holds the arguments of `safe_box`, it is that box that is tested.
    """
    import numpy as np

    from shoalmap.acquisitions.safe_box.validation import plan_box
    from shoalmap.acquisitions.threads import one_thread

    keys, ledger = study.file.study, study.ledger
    # A failure probability is that of one run, which pooling replicates would hide.
    replicates = 1 if keys.space.scattered and box is None else keys.replicates
    room = MAX_RUNS - len(study.finished) - len(study.backlog)
    if not isinstance(count, Integral) or not replicates <= count <= room:
        raise StudyError(f"-n: found {count!r}. Give a whole number of runs, from {replicates} to {room:,}.")
    if (latest := Validation.latest(keys, ledger)) and (left := latest.run_ids & study.backlog.run_ids()):
        study.observers.say(f"The last validation has {counted(len(left), 'run')} left. Finishing it.")
        return left
    learner = study.sync.learner
    if not learner.history.ran.any():
        raise study.file.fault("no run has succeeded, so there is no answer to test. Use `run` or `import` first.")
    random = np.random.default_rng([keys.seed, ledger.next_id(), *b"validation"])
    if box is None:
        with one_thread():
            plan = learner.goal.plan_validation(count // replicates, random)
    elif ranges := learner.safe_box(*box):
        plan = plan_box(keys, ranges, box[0], count // replicates, random)
    else:
        raise study.file.fault(f"there is no box to test at a confidence of {box[0]:g}. Add runs, or lower that.")
    with ledger.transaction():
        added = [record.id for record in study.add_given(list(plan.points), replicates)]
        runs = [added[at : at + replicates] for at in range(0, len(added), replicates)]
        validation = Validation(_question(keys), len(learner.history), runs, asdict(plan))
        ledger.set_note(_NOTE, [*(ledger.note(_NOTE) or ()), asdict(validation)])
    return validation.run_ids


def _question(study: Study) -> str:
    return digest(
        study.model_dump(mode="json", include=set(Problem.model_fields) - _HOW_TO_SEARCH, exclude_defaults=True)
    )
