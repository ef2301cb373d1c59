"""Tables in and out: `export`, `predict`, `import` and `ask`."""

import csv
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from shoalmap.flows.loop.backlog import seed_for
from shoalmap.flows.loop.learner_sync import LearnerSync
from shoalmap.results import Results
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.problem import MAX_RUNS
from shoalmap.study.spec.study import Study
from shoalmap.study.tables.cells import guard
from shoalmap.study.tables.sheets import open_sheet
from shoalmap.study.units import counted
from shoalmap.tables.columns import InputColumns, find_columns
from shoalmap.tables.merging import Merge, merge, still_asked
from shoalmap.tables.run_table import RunTable, read_runs

_BLOCK = 16_384


def export_runs(results: Results, stream: TextIO, *, set_aside: bool = False) -> None:
    header, rows = results.rows(set_aside=set_aside)
    _write(stream, map(_guarded, [header, *rows]))


def predict_points(results: Results, path: Path, stream: TextIO, *, confidence: float | None = None) -> None:
    """Nothing reaches `stream` unless every row can be read."""
    import pandas as pd

    inputs = results.study.inputs
    varying = [name for name, spec in inputs.items() if spec.width]
    with open_sheet(path, varying) as sheet, tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as held:
        columns = InputColumns(sheet, inputs, find_columns(sheet, inputs, range(len(sheet.headings))))
        names = None
        for block in columns.blocks(_BLOCK):
            given = block.inputs()
            predicted = results.predict(pd.DataFrame(given), confidence)
            names = list(predicted)
            echoed = [_guarded(values) if inputs[name].low is None else values for name, values in given.items()]
            _write(held, zip(*echoed, *(predicted[name].tolist() for name in names), strict=True))
        if names is None:
            raise StudyError(f"{sheet.place}: there are no rows below the header. Add a row for each point.")
        _write(stream, [_guarded([*inputs, *names])])
        held.seek(0)
        shutil.copyfileobj(held, stream)
    if sheet.unread:
        _say(_unread(sheet.unread))


def import_runs(file: StudyFile, path: Path) -> str:
    """Add the runs in the file at `path`, all or none, and say what was done."""
    study = file.study
    with Ledger.reading(file.results) as ledger:
        table = read_runs(path, study, _outputs_of(ledger.records()))
    with Ledger.writing(file.results) as ledger, ledger.transaction():
        records, sources = ledger.records(), ledger.note("imports") or {}
        source = str(path.resolve())
        merged = merge(study, records, table.rows, set(sources.get(source, ())))
        total = len(records) + len(merged.new) - len(merged.corrected)
        if total > MAX_RUNS:
            raise StudyError(f"{table.place}: it would make {total:,} runs, and a study holds at most {MAX_RUNS:,}.")
        kept = [*merged.known.values(), *merged.completed.values(), *ledger.add(merged.new.values())]
        ledger.update(
            [*merged.completed.values(), *(replace(run, set_aside=True) for run in merged.corrected.values())]
        )
        ledger.set_note("imports", sources | {source: [run.id for run in kept]})
        finished = [run.point for run in merged.new.values() if run.outcome.is_result]
        untouched = [run.point for run in table.untouched.values()]
        asked = still_asked(study, _fitting(study, ledger.asked()), finished, untouched)
        ledger.set_asked(asked)
    return "\n".join(_account(study, table, merged, len(asked)))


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
        asked = [] if afresh else _fitting(study, ledger.asked())
        pending = asked + _fitting(study, [run.point for run in records if not run.outcome.is_result])
        learner = LearnerSync(study, records).learner
        learner.set_pending(pending)
        points = learner.ask(count)
        _write_form(study, records, points, len(asked), stream)
        ledger.set_asked(asked + points)
    if len(points) < count:
        waiting = f"Import the {len(pending)} that are pending first." if pending else "No other is left to try."
        _say(f"Found {len(points)} of {count} points. {learner.stop_reason() or waiting}")
    elif asked:
        _say(f"{counted(len(asked), 'earlier point')} still to import. Use --afresh to forget them.")


def _ask_safe(results: Results, count: int, confidence: float, stream: TextIO) -> None:
    learner = results.learner
    if not results.sync.told:
        raise results.file.fault("there are no finished runs to judge safety from. Use `run` or `import` first.")
    points = learner.safe_points(count, confidence)
    _write_form(results.study, results.runs, points, len(results.asked), stream)
    if len(points) < count:
        _say(f"Found {len(points)} of {count} points that are safe at {confidence:g}. Add runs, or lower --safe.")


def _write_form(study: Study, records: list[Record], points: list[Point], earlier: int, stream: TextIO) -> None:
    """A row for each run to make. Its status says pending, or its empty outputs would read as a crash."""
    read = study.simulator.read if study.simulator else ()
    wanted = dict.fromkeys([*study.needed_outputs, *read, *_outputs_of(records)])
    outputs = [name for name in wanted if name not in (*study.inputs, "seed", "status", "cause")]
    seeded = study.replicates > 1
    rows: list[list[Any]] = [[*study.inputs, *["seed"] * seeded, "status", *outputs]]
    # Numbered past any run that the study itself could make, so that the seeds are new.
    first = 10 * MAX_RUNS + len(records) + earlier * study.replicates
    for at, point in enumerate((point for point in points for _ in range(study.replicates)), first):
        seed = [seed_for(study.seed, at)] * seeded
        rows.append([*map(point.get, study.inputs), *seed, Status.PENDING.value, *[None] * len(outputs)])
    _write(stream, map(_guarded, rows))
    stream.flush()


def _account(study: Study, table: RunTable, merged: Merge, asked: int) -> Iterable[str]:
    new = dict(zip(merged.new, labelled(study, list(merged.new.values())), strict=True))
    counts = Counter(run.outcome.status for run in new.values())
    kinds = ", ".join(f"{counts[status]} {status.value}" for status in Status if counts[status])
    yield f"Added {counted(len(new), 'run')} from {table.place}{f': {kinds}' if kinds else ''}."
    remarks: dict[str, Collection[int]] = {
        "read as crashed, since an output is empty or not finite": sorted(table.inferred & new.keys()),
        "lost, in error or pending, which trains nothing": [at for at, run in new.items() if not run.outcome.is_result],
        "marked ok without an output that the study needs, which trains nothing": [
            at
            for at, run in new.items()
            if run.outcome.status is Status.OK and study.needed_outputs.keys() - run.outcome.outputs.keys()
        ],
        "outside the study's bounds, and kept; check the units": [
            at for at, run in new.items() if study.space.out_of_bounds(run.point)
        ],
        "changed since this file was last imported; the earlier version is set aside": merged.corrected,
        "used to complete a run that the study had": merged.completed,
        "already in the study": merged.known,
        "still pending, and left out; for a crash, write crashed as the status": table.untouched,
    }
    for remark, rows in remarks.items():
        if rows:
            shown = ", ".join(map(str, sorted(rows)[:5])) + (", ..." if len(rows) > 5 else "")
            yield f"{counted(len(rows), 'row')} {remark} ({'row' if len(rows) == 1 else 'rows'} {shown})."
    if table.outputs:
        yield f"Outputs: {', '.join(table.outputs)}."
    if table.ignored:
        yield f"Columns left out: {', '.join(table.ignored)}."
    if table.unread:
        yield _unread(table.unread)
    if asked:
        yield f"{counted(asked, 'point')} from `ask` still to import."


def _unread(sheets: list[str]) -> str:
    return f"Sheets with a like table that were not read: {', '.join(sheets)}. Save each in a file of its own."


def _fitting(study: Study, points: list[Point]) -> list[Point]:
    """Those of `points` that the study, which may have been edited since, could still choose."""
    return [study.space.present(point) for point in points if study.space.fits(point)]


def _outputs_of(records: list[Record]) -> list[str]:
    return [*dict.fromkeys(name for record in records for name in record.outcome.outputs)]


def _guarded(cells: Sequence[Any]) -> list[Any]:
    return [guard(cell) if isinstance(cell, str) else cell for cell in cells]


def _write(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    # Told to end lines with \n alone, the writer would leave a cell that holds \r unquoted.
    csv.writer(SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n"))).writerows(rows)


def _say(text: str) -> None:
    print(text, file=sys.stderr)
