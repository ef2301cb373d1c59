"""Work out what a table of runs adds to a ledger, so that no run is counted twice and no replicate is dropped."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.study import Study

_ROUNDING = 1e-5
"""Spreadsheets may save as few as six digits."""
_NEAR = 0.05
"""How far a run may miss a point that was asked for, as a share of each input's range."""


@dataclass
class Merge:
    """Each mapping is by row number."""

    new: dict[int, Record] = field(default_factory=dict)
    known: dict[int, Record] = field(default_factory=dict)
    """The ledger's run for each row that it has already."""
    completed: dict[int, Record] = field(default_factory=dict)
    """The ledger's run, with the result or the further outputs that the row gives it."""
    corrected: dict[int, Record] = field(default_factory=dict)
    """For a new row, the run that an earlier version of the same file gave in its place."""


def merge(study: Study, records: list[Record], rows: Mapping[int, Record], from_this_file: Collection[int]) -> Merge:
    """Pair rows with runs, one to one. `from_this_file` has the runs that this file held when it was last imported."""
    pairs = _Pairs(study, records, rows)
    result = Merge()
    for number, record in (pairs.take_identical() | pairs.take(_same_result)).items():
        outputs = {**rows[number].outcome.outputs, **record.outcome.outputs}
        if record.simulator is None and len(outputs) > len(record.outcome.outputs):
            result.completed[number] = replace(record, outcome=replace(record.outcome, outputs=outputs))
        else:
            result.known[number] = record
    result.known |= pairs.take(lambda row, run: not row.outcome.is_result)
    for number, record in pairs.take(lambda row, run: not (run.outcome.is_result or run.attempt)).items():
        result.completed[number] = replace(record, outcome=rows[number].outcome)
    result.new = dict(pairs.rows)
    # A file that has kept few rows of its last version is a new file under an old name.
    kept = sum(record.id in from_this_file for record in [*result.known.values(), *result.completed.values()])
    if kept > len(from_this_file) / 2:
        result.corrected = pairs.take(lambda row, run: run.id in from_this_file and run.simulator is None)
    return result


class _Pairs:
    """The rows and the runs that have no partner yet."""

    def __init__(self, study: Study, records: list[Record], rows: Mapping[int, Record]) -> None:
        self.rows, self._names = dict(rows), list(study.inputs)
        self._stored = {record.id: record for record in records}
        self._study, self._runs = study, {run.id: run for run in labelled(study, records)}
        self._labelled = dict(zip(rows, labelled(study, list(rows.values())), strict=True))

    def take_identical(self) -> dict[int, Record]:
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for run in reversed(self._runs.values()):
            waiting[self._identity(run)].append(run.id)
        taken = {}
        for number in list(self.rows):
            if ids := waiting.get(self._identity(self._labelled[number])):
                taken[number] = self._pair(number, ids.pop())
        return taken

    def take(self, agree: Callable[[Record, Record], bool]) -> dict[int, Record]:
        """Pair each row with a run at its point, if their seeds do not differ and `agree` holds."""
        ordered = sorted((self._size(run), run.id) for run in self._runs.values())
        taken = {}
        for number in list(self.rows):
            row = self._labelled[number]
            size = self._size(row)
            start = bisect_left(ordered, (size * (1 - 2 * _ROUNDING), 0))
            for at in range(start, bisect_right(ordered, (size * (1 + 2 * _ROUNDING), math.inf))):
                run = self._runs[ordered[at][1]]
                if (
                    (row.seed == run.seed or None in (row.seed, run.seed))
                    and agree(row, run)
                    and all(map(_same_value, self._values(row), self._values(run)))
                ):
                    taken[number] = self._pair(number, ordered.pop(at)[1])
                    break
        return taken

    def _pair(self, number: int, run: int) -> Record:
        del self.rows[number], self._runs[run]
        return self._stored[run]

    def _values(self, record: Record) -> tuple[Any, ...]:
        return tuple(record.point.get(name, self._study.inputs[name].value) for name in self._names)

    def _identity(self, record: Record) -> Hashable:
        return self._values(record), record.seed, record.outcome.status, frozenset(record.outcome.outputs.items())

    def _size(self, record: Record) -> float:
        """Nearly equal for nearly equal points, and seldom for others."""
        numbered = enumerate(self._values(record), 2)
        return sum(abs(value) * math.sqrt(at) for at, value in numbered if isinstance(value, int | float))


def _same_result(row: Record, run: Record) -> bool:
    ours, theirs = row.outcome.outputs, run.outcome.outputs
    if row.outcome.status is not run.outcome.status:
        return False
    shared = ours.keys() & theirs.keys() if row.outcome.status is Status.OK else ()
    return all(_same_value(ours[name], theirs[name]) for name in shared)


def _same_value(one: Any, other: Any) -> bool:
    """Equal, or one is the other rounded."""
    if one == other or not (isinstance(one, float) and isinstance(other, float)):
        return bool(one == other)
    if not math.isclose(one, other, rel_tol=_ROUNDING):
        return False
    return math.isclose(one, other, rel_tol=1e-12) or any(
        float(f"{one:.{digits}g}") == other or float(f"{other:.{digits}g}") == one for digits in range(6, 13)
    )


def still_asked(study: Study, asked: list[Point], finished: list[Point], untouched: list[Point]) -> list[Point]:
    """`asked`, less the nearest point to each one `finished`. Those that the table shows as `untouched` stay."""
    if not asked or not finished:
        return asked
    import numpy as np

    rows = study.space.encode(asked)

    def nearest(points: list[Point]) -> set[int]:
        gaps = (np.abs(rows - row).max(axis=1) for row in study.space.encode(points))
        return {int(gap.argmin()) for gap in gaps if gap.min() <= _NEAR}

    answered = nearest(finished) - nearest(untouched)
    return [point for at, point in enumerate(asked) if at not in answered]
