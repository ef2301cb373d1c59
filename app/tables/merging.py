"""Work out what a table of runs adds to a ledger, so that no run is counted twice and no replicate is dropped."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shoalmap.study.ledger.labels import labelled
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.space.inputs import Point
from shoalmap.study.spec.study import Study
from shoalmap.tables.edits import Edit, extended
from shoalmap.tables.rounding import ROUNDING, same_value

_NEAR = 0.05
"""How far a run may miss a point that was asked for, as a share of each input's range."""


@dataclass
class Merge:
    """Each mapping is by row number."""

    new: dict[int, Record] = field(default_factory=dict)
    paired: dict[int, Edit] = field(default_factory=dict)
    """For each row that is a run in the ledger, what it makes of that run."""
    superseded: dict[int, Record] = field(default_factory=dict)
    """For a new row, the run that an earlier version of the same file gave in its place."""


def merge(
    study: Study,
    records: list[Record],
    rows: Mapping[int, Record],
    edits: Mapping[int, Edit],
    from_this_file: Collection[int],
) -> Merge:
    """Pair `rows` one to one with the runs that `edits`, which are other rows, have not taken.

    `from_this_file` has the runs that this file held when it was last imported.
    """
    result = Merge(dict(rows), dict(edits))
    edited = {edit.before.id for edit in edits.values()}
    # A run that was made before the study gained an input is paired without it, after those that have it.
    groups = defaultdict(list)
    for record in records:
        if record.id not in edited:
            groups[tuple(name for name in study.inputs if name in record.point)].append(record)
    pairings = [_Pairs(study, names, groups[names], result.new) for names in sorted(groups, key=len)[::-1] if names]
    for pairs in pairings:
        for number, run in (pairs.take_identical() | pairs.take(_same_result)).items():
            result.paired[number] = Edit(run, extended(run, rows[number]))
        for number, run in pairs.take(lambda row, run: not row.outcome.is_result).items():
            result.paired[number] = Edit(run, run)
        for number, run in pairs.take(lambda row, run: not (run.outcome.is_result or run.attempt)).items():
            result.paired[number] = Edit(run, extended(replace(run, outcome=rows[number].outcome), rows[number]))
    new = dict(result.new)
    # A file that has kept few rows of its last version is a new file under an old name.
    if sum(edit.before.id in from_this_file for edit in result.paired.values()) > len(from_this_file) / 2:
        for pairs in pairings:
            result.superseded |= pairs.take(lambda row, run: run.id in from_this_file and run.simulator is None)
    return replace(result, new=new)


def runs_at(study: Study, records: list[Record], rows: Mapping[int, Record]) -> dict[int, Record]:
    """For each row whose point is that of a run, allowing for rounding, one such run."""
    whole = [record for record in records if study.inputs.keys() <= record.point.keys()]
    return _Pairs(study, list(study.inputs), whole, dict(rows)).take(lambda row, run: True)


class _Pairs:
    """The runs that have no partner yet, compared by the inputs in `names`. Pairing takes a row out of `rows`."""

    def __init__(self, study: Study, names: Sequence[str], records: list[Record], rows: dict[int, Record]) -> None:
        self.rows, self._names = rows, names
        self._stored = {record.id: record for record in records}
        self._runs = {run.id: run for run in labelled(study, records)}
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
            start = bisect_left(ordered, (size * (1 - 2 * ROUNDING), 0))
            for at in range(start, bisect_right(ordered, (size * (1 + 2 * ROUNDING), math.inf))):
                run = self._runs[ordered[at][1]]
                if (
                    (row.seed == run.seed or None in (row.seed, run.seed))
                    and agree(row, run)
                    and all(map(same_value, self._values(row), self._values(run), strict=True))
                ):
                    taken[number] = self._pair(number, ordered.pop(at)[1])
                    break
        return taken

    def _pair(self, number: int, run: int) -> Record:
        del self.rows[number], self._runs[run]
        return self._stored[run]

    def _values(self, record: Record) -> tuple[Any, ...]:
        return tuple(record.point[name] for name in self._names)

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
    return all(same_value(ours[name], theirs[name]) for name in shared)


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
