"""Huge numbers, such as 1e50 or -9999, that a simulator writes where it has no answer."""

from dataclasses import replace

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.study.units import counted
from shoalmap.study.words import number
from shoalmap.surrogates.arrays import Array, Mask

SMALLEST = 999.0
REPEATED_GAP = 100.0
"""A value that comes again exactly, at another point, is a stand-in if it is this many times the ordinary ones."""
GAP = 1e6
"""Any other value must be this many times larger."""
ABSURD = 1e20
"""An objective may truly fall by a factor of `GAP` in one step, so its lone stand-ins must also reach this."""


def stand_ins(data: Dataset, name: str) -> Mask:
    """The runs whose value of an output lies beyond a wide gap, above its other values and its limits."""
    sizes, levels = np.abs(data.outputs[name]), np.abs(_levels(data, name))
    if not (sizes >= SMALLEST).any():
        return np.zeros(len(data), bool)
    by_point = np.unique(np.column_stack([sizes, data.point_index])[sizes > 0], axis=0)[:, 0]
    steps, points = np.unique(np.append(by_point, levels[levels > 0]), return_counts=True)
    gaps, upper = steps[1:] / GAP / steps[:-1].clip(1e-200), steps[1:]
    all_repeat = np.logical_and.accumulate(points[:0:-1] > 1)[::-1]
    wide = (gaps >= REPEATED_GAP / GAP) & all_repeat | (gaps >= 1) & (bool(len(levels)) | (upper >= ABSURD))
    starts = upper[wide & (upper >= SMALLEST) & (upper > levels.max(initial=0.0))]
    return sizes >= starts.min(initial=np.inf)


class StandIns:
    """Runs that failed in disguise: a stand-in breaks a limit, or takes the place of an objective."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._by_output = data, {}
        for name in (name for name in data.problem.needed_outputs if name in data.outputs):
            limit = data.problem.limits.get(name)
            harmful = name in data.problem.objectives or (limit is not None and ~limit.holds(data.outputs[name]))
            if (runs := stand_ins(data, name) & harmful).any():
                self._by_output[name] = runs
        self.runs: Mask = np.logical_or.reduce([np.zeros(len(data), bool), *self._by_output.values()])

    def as_crashes(self) -> Dataset:
        outputs = {name: np.where(self.runs, np.nan, values) for name, values in self._data.outputs.items()}
        given = {name: values for name, values in outputs.items() if np.isfinite(values).any()}
        return replace(self._data, ran=self._data.ran & ~self.runs, outputs=given)

    def revises(self, before: StandIns) -> bool:
        """Whether later runs have changed how an earlier one is read."""
        return not np.array_equal(self.runs[: len(before.runs)], before.runs)

    def notes(self) -> list[str]:
        return [
            f"{counted(int(runs.sum()), 'run')} gave a huge {name}, such as "
            f"{number(float(self._data.outputs[name][runs][0]))}, which the models take for a crash. "
            "Give it a `plausible` range to have such runs recorded as crashes."
            for name, runs in self._by_output.items()
        ]


def tamed(data: Dataset, name: str) -> Array:
    """An output with its stand-ins drawn in to just beyond its other values and its limits, for a model to fit."""
    values, huge = data.outputs[name], stand_ins(data, name)
    if not huge.any():
        return values
    ordinary = np.append(values[~huge & np.isfinite(values)], _levels(data, name))
    margin = 0.1 * (np.ptp(ordinary) or np.abs(ordinary).max())
    return np.clip(values, ordinary.min() - margin, ordinary.max() + margin)


def _levels(data: Dataset, name: str) -> Array:
    limit = data.problem.limits.get(name)
    return np.array([level for level in (limit.min, limit.max) if level is not None] if limit else [], float)
