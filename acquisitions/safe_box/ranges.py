"""Ranges of the inputs that are safe together: the models are sure enough of every design within all of them."""

import math
from collections.abc import Callable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd

from shoalmap.acquisitions.design import allowed_sample, farthest, gaps
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.results import Ranges
from shoalmap.acquisitions.safe_box.search import Box, BoxSearch
from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.space.inputs import Input, Point
from shoalmap.surrogates.arrays import Array, Mask

STARTS = 3  # A region may have several parts.
CANDIDATES = 64


def safe_box(goal: Goal, confidence: float, around: Mapping[str, Any] | None) -> Ranges | None:
    if not goal.problem.chosen:
        raise StudyError("a box needs an input that is chosen, and every input here is uncertain.")
    designs = _Designs(goal, confidence)
    wanted = None if around is None else designs.accept(around)
    if not goal.data.ran.any():
        return None
    starts = designs.starts() if wanted is None else [wanted] if designs.are_safe(pd.DataFrame([wanted]))[0] else []
    if not starts:
        return None
    held = (designs.steps > 0) | (wanted is not None)
    found = []
    for start in starts:
        choices, row = {name: [start[name]] for name in designs.listed}, designs.encode([start])[0]
        search = designs.search(choices)
        found.append((search.rough(row, held) if len(row) else Box(row, row), search, choices, row))
    box, search, choices, row = max(found, key=lambda one: one[1].size(one[0]))
    box = search.refined(box, row, held) if len(row) else box
    # Judging a design under uncertain inputs costs hundreds of predictions.
    box = search.finished(box, row, held, designs.probes * (2 if goal.problem.uncertain else 32))
    for name, kept in choices.items():
        options = goal.problem.inputs[name].choices or ()
        choices[name] = [one for one in options if one in kept or designs.search(choices | {name: [one]}).holds(box)]
    ends = designs.decode(np.array([box.low, box.high]))
    ranges = {name: _rounded(spec, ends[name], (wanted or {}).get(name)) for name, spec in designs.ranged.items()}
    return {name: (ranges | choices)[name] for name in goal.problem.chosen}


class _Designs:
    """The chosen inputs. Those that have a range run from 0 at their lower bound to 1 at their upper one."""

    def __init__(self, goal: Goal, confidence: float) -> None:
        self._goal, self._confidence, self._random = goal, confidence, goal.models.random(*b"box")
        specs = {name: goal.problem.inputs[name] for name in goal.problem.chosen}
        self.ranged = {name: spec for name, spec in specs.items() if not spec.choices}
        self.listed = [name for name in specs if name not in self.ranged]
        self.steps = np.array([spec.integer / np.ptp(spec.bounds) for spec in self.ranged.values()])
        self.probes = min(2 ** (4 + len(self.ranged)), 512)

    def accept(self, design: Mapping[str, Any]) -> Point:
        inputs, chosen = self._goal.problem.inputs, self._goal.problem.chosen
        if not hasattr(design, "keys"):
            raise StudyError(f"around: found {design!r}. Give a dict with a value for {', '.join(chosen)}.")
        if unknown := [name for name in dict(design) if name not in inputs]:
            raise StudyError(f"around: '{unknown[0]}' is not an input. {suggest(unknown[0], chosen)}")
        if missing := [name for name in chosen if name not in design]:
            raise StudyError(f"around: the input '{missing[0]}' is missing. Give a value for {', '.join(chosen)}.")
        accepted = {}
        for name in chosen:
            try:
                accepted[name] = inputs[name].accept(design[name])
            except ValueError as error:
                raise StudyError(f"around: input '{name}': {error}.") from None
        return accepted

    def are_safe(self, designs: pd.DataFrame) -> Mask:
        return np.asarray(self._goal.predict(designs[self._goal.problem.chosen], self._confidence, [])["safe"], bool)

    def starts(self) -> list[Point]:
        """Safe designs that lie deep in the region, and far from each other."""
        space = self._goal.problem.space
        safe, sample = (
            self._goal.safe_rows(CANDIDATES, self._confidence),
            allowed_sample(space, self.probes, self._random),
        )
        if not len(safe):
            return []
        # The middle of a convex region is a better start than any of its random points.
        rows = np.vstack([space.snap(safe.mean(axis=0, keepdims=True)), safe, sample])
        is_safe = self.are_safe(pd.DataFrame(space.decode_columns(rows)))
        inside = rows[is_safe]
        deepest = inside[np.argsort(-gaps(inside, rows[~is_safe]))[: max(len(inside) // 2, 1)]]
        first = np.vstack([inside[:1], deepest[:1]])
        return space.decode(np.vstack([first, farthest(deepest, first, STARTS - len(first))]))

    def search(self, choices: Mapping[str, list[Any]]) -> BoxSearch:
        """Among the designs that have these choices, which are tried at random where there are several."""

        def is_safe(rows: Array) -> Mask:
            drawn = {name: self._random.choice(np.array(some, object), len(rows)) for name, some in choices.items()}
            return self.are_safe(pd.DataFrame(self.decode(rows) | drawn))

        data = self._goal.data
        failed = self.encode([point for point, met in zip(data.points, data.met, strict=True) if not met])
        cheap_rows = 0 if data.problem.uncertain else 16_000 // max(len(data), 80)
        return BoxSearch(is_safe, self.steps, failed, self.probes, self._random, cheap_rows)

    def encode(self, points: list[Point]) -> Array:
        rows = np.empty((len(points), len(self.ranged)))
        for at, (name, spec) in enumerate(self.ranged.items()):
            scale = _scale_of(spec)[0]
            low, high = scale(spec.bounds)
            rows[:, at] = (scale([point[name] for point in points]) - low) / (high - low)
        return rows

    def decode(self, rows: Array) -> dict[str, Array]:
        columns = {}
        for (name, spec), shares in zip(self.ranged.items(), rows.T, strict=True):
            scale, unscale = _scale_of(spec)
            values = np.clip(unscale(np.interp(shares, (0, 1), scale(spec.bounds))), *spec.bounds)
            values = np.select([shares == 0, shares == 1], spec.bounds, values)
            columns[name] = values.round(6) if spec.integer else values
        return columns


def _scale_of(spec: Input) -> tuple[Callable[[Any], Array], Callable[[Any], Array]]:
    """Whole numbers are counted, so they stay evenly spaced even on a log scale."""
    if spec.log and not spec.integer:
        return np.log, np.exp
    return np.asarray, np.asarray


def _rounded(spec: Input, found: Array, kept: float | None) -> tuple[float, float]:
    """Inwards, to as few digits as cost under a thousandth of the range, but never past `kept`."""
    low, high = map(float, found)
    if spec.integer:
        return round(low), round(high)

    def inwards(end: float, rounding: str) -> float:
        if end in spec.bounds or low == high:
            return float(end)
        step = Decimal(1).scaleb(math.floor(math.log10(min(high - low, end if spec.log else math.inf))) - 3)
        return float((Decimal(end) / step).to_integral_value(rounding) * step) + 0.0

    ends = inwards(low, ROUND_CEILING), inwards(high, ROUND_FLOOR)
    return ends if kept is None else (min(ends[0], kept), max(ends[1], kept))
