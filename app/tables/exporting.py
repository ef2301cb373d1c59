"""`export`: every run as a table, or the designs on the front."""

from typing import TextIO

from shoalmap.results import Results
from shoalmap.tables.writing import guarded, write_rows


def export_runs(results: Results, stream: TextIO, *, set_aside: bool = False, durations: bool = False) -> None:
    header, rows = results.rows(set_aside=set_aside, durations=durations)
    write_rows(stream, map(guarded, [header, *rows]))


def export_front(results: Results, stream: TextIO) -> None:
    """A row for each design, with the means of its replicates."""
    study = results.study
    if not study.objectives:
        raise results.file.fault("--front: the study has no objective. Add minimize or maximize, or leave --front out.")
    front = results.learner.front()
    outputs = [*dict.fromkeys([*study.objectives, *(name for design in front for name in design.outputs)])]
    counts = ["runs", "successes"] * any(design.runs > 1 for design in front)
    rows = [
        [
            *(results.sync.told[design.index].id, *map(design.point.get, study.inputs)),
            *(*map(design.outputs.get, outputs), *(getattr(design, name) for name in counts)),
        ]
        for design in front
    ]
    header = ["run", *study.inputs, *outputs, *counts]
    write_rows(stream, [guarded(header), *map(guarded, rows)])
