"""`ask`: the next points, as a form to fill in."""

from typing import Any, TextIO

from shoalmap.flows.loop.backlog import seed_for
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.results import Results
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.problem import MAX_RUNS
from shoalmap.study.spec.study import Study
from shoalmap.study.units import counted
from shoalmap.tables.writing import guarded, say, write_rows


def ask_points(file: StudyFile, count: int, stream: TextIO, *, safe: float | None = None, afresh: bool = False) -> None:
    """Write the next points as a table to fill in. Unless they are only `safe` ones, they stay pending."""
    if count > MAX_RUNS:
        raise StudyError(f"-n: found {count:,}. Ask for at most {MAX_RUNS:,} points.")
    if safe is not None:
        if afresh:
            raise StudyError("--safe records nothing, so it does not go with --afresh. Leave one out.")
        _ask_safe(Results(file), count, safe, stream)
        return
    study = file.study
    with Ledger.writing(file.results) as ledger:
        records = ledger.records()
        asked = [] if afresh else fitting(study, ledger.asked())
        pending = asked + fitting(study, [run.point for run in records if not run.outcome.is_result])
        learner = LearnerSync(study, records).learner
        learner.set_pending(pending)
        points = learner.ask(count)
        _write_form(study, records, points, len(asked), stream)
        ledger.set_asked(asked + points)
    if len(points) < count:
        waiting = f"Import the {len(pending)} that are pending first." if pending else "No other is left to try."
        say(f"Found {len(points)} of {count} points. {learner.stop_reason() or waiting}")
    elif asked:
        say(f"{counted(len(asked), 'earlier point')} still to import. Use --afresh to forget them.")


def _ask_safe(results: Results, count: int, confidence: float, stream: TextIO) -> None:
    learner = results.learner
    if not results.sync.told:
        raise results.file.fault("there are no finished runs to judge safety from. Use `run` or `import` first.")
    points = learner.safe_points(count, confidence)
    _write_form(results.study, results.runs, points, len(results.asked), stream)
    if len(points) < count:
        say(f"Found {len(points)} of {count} points that are safe at {confidence:g}. Add runs, or lower --safe.")


def _write_form(study: Study, records: list[Record], points: list[Point], earlier: int, stream: TextIO) -> None:
    """A row for each run to make. Its status says pending, or its empty outputs would read as a crash."""
    read = study.simulator.read if study.simulator else ()
    known = [*read, *outputs_of(records)]
    wanted = study.derived.sources(dict.fromkeys([*study.needed_outputs, *study.derive, *known], ""), known)
    outputs = [name for name in wanted if name not in (*study.inputs, "seed", "status", "cause")]
    seeded = study.replicates > 1
    rows: list[list[Any]] = [[*study.inputs, *["seed"] * seeded, "status", *outputs]]
    # Numbered past any run that the study itself could make, so that the seeds are new.
    first = 10 * MAX_RUNS + len(records) + earlier * study.replicates
    for at, point in enumerate((point for point in points for _ in range(study.replicates)), first):
        seed = [seed_for(study.seed, at)] * seeded
        rows.append([*map(point.get, study.inputs), *seed, Status.PENDING.value, *[None] * len(outputs)])
    write_rows(stream, map(guarded, rows))
    stream.flush()


def fitting(study: Study, points: list[Point]) -> list[Point]:
    """Those of `points` that the study, which may have been edited since, could still choose."""
    return [study.space.present(point) for point in points if study.space.fits(point)]


def outputs_of(records: list[Record]) -> list[str]:
    return [*dict.fromkeys(name for record in records for name in record.outcome.outputs)]
