"""The input space: points in the user's units, and the same points on the unit cube where the models work."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Input, Point
from shoalmap.study.space.rules import Rule

Array = NDArray[np.float64]


class Space:
    """Maps points to rows of the unit cube and back.

    A uniform row decodes to a uniform point: even over a range (or its logarithm), over integers and over choices.
    The far tails of a distribution, and the scatter of a tolerance, lie outside the cube.
    """

    def __init__(self, inputs: Mapping[str, Input], require: Sequence[str] = ()) -> None:
        self.inputs = dict(inputs)
        self.rules = [Rule(text, self.inputs) for text in require]
        self.columns: dict[str, slice] = {}
        """Where each input that is not fixed lies in a row."""
        self.dimension = 0
        for name, spec in self.inputs.items():
            if spec.width:
                self.columns[name] = slice(self.dimension, self.dimension + spec.width)
                self.dimension += spec.width
        self.discrete = np.zeros(self.dimension, bool)
        """True for the columns of integers and choices."""
        for name, where in self.columns.items():
            self.discrete[where] = self.inputs[name].integer or self.inputs[name].choices is not None

    def accept(self, given: Mapping[str, Any]) -> Point:
        """`given` as a whole point of plain values, with fixed inputs filled in, or a `StudyError`."""
        for name in given:
            if name not in self.inputs:
                raise StudyError(f"'{name}' is not an input. {suggest(name, self.inputs)}")
        point = {}
        for name, spec in self.inputs.items():
            if name not in given and spec.width and spec.was is None:
                raise StudyError(f"the input '{name}' is missing.")
            try:
                point[name] = spec.accept(given.get(name, spec.value if spec.was is None else spec.was))
            except ValueError as error:
                raise StudyError(f"input '{name}': {error}.") from None
        return point

    def present(self, earlier: Point) -> Point:
        """As `accept`, for a point that was stored before the inputs may have been edited: only `was` is filled in."""
        for name in self.inputs:
            if name not in earlier and self.inputs[name].was is None:
                raise StudyError(f"it was made without the input '{name}'.")
        return self.accept(earlier)

    def fits(self, earlier: Point) -> bool:
        """Whether the study as it now stands could have chosen a stored point."""
        try:
            point = self.present(earlier)
        except StudyError:
            return False
        return not self.out_of_bounds(point) and self.allows(point)

    def out_of_bounds(self, point: Point) -> list[str]:
        """The inputs of an accepted point that lie outside their ranges."""
        ranges = {name: spec.reach for name, spec in self.inputs.items() if spec.numeric}
        return [name for name, (low, high) in ranges.items() if not low <= point[name] <= high]

    def allows(self, point: Point) -> bool:
        """Whether every `require` rule holds at an accepted point."""
        return bool(self.allowed_columns({name: [value] for name, value in point.items()})[0])

    def encode(self, points: Sequence[Mapping[str, Any]]) -> Array:
        """Rows for accepted points. A value outside its bounds falls outside [0, 1]."""
        return self.encode_columns({name: [point[name] for point in points] for name in self.columns})

    def encode_columns(self, columns: Any) -> Array:
        """Rows for a DataFrame, or a mapping of name to column. A value that is not valid gives NaN."""
        return np.column_stack([_encode(self.inputs[name], columns[name]) for name in self.columns])

    def decode(self, rows: Array) -> list[Point]:
        """Whole points of plain values, within the bounds."""
        columns = self.decode_columns(rows)
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]

    def decode_columns(self, rows: Array) -> dict[str, NDArray[Any]]:
        """One column in the user's units for each input, fixed ones too."""
        return {
            name: _decode(spec, rows[:, self.columns[name]]) if spec.width else np.full(len(rows), spec.value)
            for name, spec in self.inputs.items()
        }

    def snap(self, rows: Array) -> Array:
        """The nearest rows that are real points: within reach, with whole integers and one choice each."""
        rows = np.clip(rows, *self.reach)
        for name, where in self.columns.items():
            if self.discrete[where.start]:
                rows[:, where] = _encode(self.inputs[name], _decode(self.inputs[name], rows[:, where]))
        return rows

    @cached_property
    def scattered(self) -> list[str]:
        """The inputs with a distribution or a tolerance."""
        return [name for name, spec in self.inputs.items() if spec.scattered]

    @cached_property
    def typical(self) -> Array:
        """The row with each distribution at its median, and all else in the middle."""
        return self.snap(self.drawn(np.full((1, self.dimension), 0.5), np.zeros(len(self.scattered))))[0]

    def drawn(self, rows: Array, scores: Array) -> Array:
        """Designs as chance leaves them, given a standard normal score for each of `scattered`. The two broadcast."""
        drawn = np.array(
            np.broadcast_to(rows, (*np.broadcast_shapes(rows.shape[:-1], scores.shape[:-1]), self.dimension))
        )
        for name, score in zip(self.scattered, np.moveaxis(scores, -1, 0), strict=True):
            spec, column = self.inputs[name], self.columns[name].start
            if spec.tolerance:
                chosen = _decode(spec, rows[..., column].reshape(-1, 1)).reshape(rows.shape[:-1])
                values = np.clip(chosen + spec.tolerance.sd * score, *spec.reach)
            elif spec.drawn_from:
                values = spec.drawn_from.values(score)
            drawn[..., column] = _encode(spec, values.ravel()).reshape(values.shape)
        return drawn

    @cached_property
    def reach(self) -> Array:
        """The least and the most of each column."""
        reach = np.repeat([[0.0], [1.0]], self.dimension, axis=1)
        for name in self.scattered:
            reach[:, self.columns[name]] = _encode(self.inputs[name], self.inputs[name].reach)
        return reach

    def rule_margins(self, rows: Array) -> Array:
        """One column for each `require` rule, in the user's units: at least 0 where the rule holds."""
        return self._margins(self.decode_columns(rows) if self.rules else {}, len(rows))

    def allowed(self, rows: Array) -> NDArray[np.bool_]:
        """Where every `require` rule holds."""
        return np.asarray((self.rule_margins(rows) >= 0).all(axis=1))

    def allowed_columns(self, columns: Any) -> NDArray[np.bool_]:
        """As `allowed`, for points in the user's units, which are then neither rounded nor moved into the bounds."""
        count = len(columns[next(iter(self.columns))])
        given = {
            name: np.asarray(columns[name]) if spec.width else np.full(count, spec.value)
            for name, spec in self.inputs.items()
        }
        return np.asarray((self._margins(given, count) >= 0).all(axis=1))

    def _margins(self, columns: Mapping[str, Any], count: int) -> Array:
        margins = np.empty((count, len(self.rules)))
        for at, rule in enumerate(self.rules):
            margins[:, at] = rule.margin(columns)
        return margins


def _ends(spec: Input) -> tuple[float, float]:
    """The values at 0 and 1, on the input's own scale. Each integer owns the half step on either side of it."""
    low, high = spec.bounds
    if spec.integer:
        low, high = low - 0.5, high + 0.5
    return (np.log(low), np.log(high)) if spec.on_log_scale else (low, high)


def _encode(spec: Input, values: Any) -> Array:
    if spec.choices is not None:
        values = np.asarray(values, object)
        chosen = np.column_stack([values == choice for choice in spec.choices]).astype(float)
        chosen[~chosen.any(axis=1)] = np.nan
        return chosen[:, -spec.width :]
    start, end = _ends(spec)
    scaled = np.asarray(values, float)
    if spec.on_log_scale:
        scaled = np.log(np.where(scaled > 0, scaled, np.nan))
    return ((scaled - start) / (end - start))[:, None]


def _decode(spec: Input, block: Array) -> NDArray[Any]:
    if spec.choices is not None:
        index = (block[:, 0] > 0.5).astype(int) if spec.width == 1 else block.argmax(axis=1)
        return np.array(spec.choices, object)[index]
    start, end = _ends(spec)
    scaled = start * (1 - block[:, 0]) + end * block[:, 0]
    values = np.clip(np.exp(scaled) if spec.on_log_scale else scaled, *spec.reach)
    return np.rint(values).astype(int) if spec.integer else values
