"""A short rule for where runs crash, from a shallow decision tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeClassifier

from shoalmap.report.findings import Findings
from shoalmap.study.space.space import Array
from shoalmap.study.words import with_unit

_FOLDS = 5
_CLEARLY = 0.25
"""The share of guessing's mistakes that a rule must avoid."""
_MODEL_POINTS = 512


@dataclass(frozen=True)
class _Split:
    """One side of a threshold on a column of the unit cube."""

    column: int
    above: bool
    threshold: float
    between: tuple[int, int]
    """The points just below and just above it."""


_Rule = list[list[_Split]]


@dataclass(frozen=True)
class Clause:
    conditions: list[str]
    runs: int
    crashed: int


@dataclass(frozen=True)
class CrashRule:
    clauses: list[Clause]
    """A run is expected to crash if every condition of any one clause holds."""
    accuracy: float
    """On the runs. If it was grown on them, that of rules grown in the same way without each run's point."""
    guessing: float
    agreement: float
    """With the crash model, over the whole space."""
    from_model: bool


def crash_rule(found: Findings) -> CrashRule | None:
    """A rule that beats guessing on the runs; else one that sums up the crash model well; else None."""
    rows, crashed = found.history.rows, ~found.history.ran
    if len(found.history.pooled) < 2 * _FOLDS or min(crashed.sum(), (~crashed).sum()) < 2:
        return None
    modelled = (found.predicted["p_runs"] < 0.5).to_numpy()

    def measured(rule: _Rule, points: pd.DataFrame, right: Any, *, from_model: bool) -> CrashRule:
        clauses = [
            Clause(_conditions(found, points, splits), int(inside.sum()), int((inside & crashed).sum()))
            for splits in rule
            for inside in [_fires([splits], rows)]
        ]
        clauses.sort(key=lambda clause: -clause.crashed)
        agreement = float((_fires(rule, found.rows) == modelled).mean())
        return CrashRule(clauses, float(right.mean()), _guessing(crashed), agreement, from_model)

    right = np.empty(len(rows), bool)
    for seen, unseen in GroupKFold(_FOLDS, shuffle=True, random_state=0).split(rows, groups=found.history.point_index):
        right[unseen] = _fires(_grow(rows[seen], crashed[seen]), rows[unseen]) == crashed[unseen]
    rule = _grow(rows, crashed)
    if rule and all(rule) and right.mean() > _guessing(crashed) + _CLEARLY * (1 - _guessing(crashed)):
        return measured(rule, found.points, right, from_model=False)
    # Runs that crowd the border can defeat a tree, even where the region has a simple shape.
    rule = _grow(found.rows[:_MODEL_POINTS], modelled[:_MODEL_POINTS])
    summary = measured(rule, found.sample, _fires(rule, rows) == crashed, from_model=True)
    return summary if 1 - summary.agreement < 0.6 * (1 - _guessing(modelled)) else None


def _guessing(crashed: Any) -> float:
    """The accuracy of always naming the commoner outcome."""
    return float(max(crashed.mean(), 1 - crashed.mean()))


def _grow(rows: Array, crashed: Any) -> _Rule:
    """The tree's paths to crashes, less each condition and clause that makes it no more right."""
    # A leaf must remove a twentieth of the impurity, which keeps noise out of the rule.
    tree = DecisionTreeClassifier(max_leaf_nodes=6, min_samples_leaf=2, ccp_alpha=0.1 * crashed.var(), random_state=0)
    rule = _paths(tree.fit(rows, crashed).tree_, 0, rows, crashed, np.arange(len(rows)))

    def mistakes(rule: _Rule) -> int:
        return int((_fires(rule, rows) != crashed).sum())

    while shorter := [other for other in _shortened(rule) if mistakes(other) <= mistakes(rule)]:
        rule = min(shorter, key=mistakes)
    return rule


def _paths(tree: Any, node: int, rows: Array, crashed: Any, here: Any) -> _Rule:
    if tree.children_left[node] < 0:
        return [[]] if crashed[here].mean() > 0.5 else []
    column, threshold = int(tree.feature[node]), float(tree.threshold[node])
    here = here[np.argsort(rows[here, column])]
    lower, higher = np.split(here, [np.searchsorted(rows[here, column], threshold, "right")])
    return [
        [_Split(column, above, threshold, (int(lower[-1]), int(higher[0]))), *path]
        for above, child, there in ((False, tree.children_left, lower), (True, tree.children_right, higher))
        for path in _paths(tree, child[node], rows, crashed, there)
    ]


def _shortened(rule: _Rule) -> Iterator[_Rule]:
    for at, splits in enumerate(rule):
        yield [*rule[:at], *rule[at + 1 :]]
        for dropped in splits:
            yield [*rule[:at], [split for split in splits if split != dropped], *rule[at + 1 :]]


def _fires(rule: _Rule, rows: Array) -> Any:
    fires = np.zeros(len(rows), bool)
    for splits in rule:
        fires |= np.all([(rows[:, split.column] > split.threshold) == split.above for split in splits], axis=0)
    return fires


def _conditions(found: Findings, points: pd.DataFrame, splits: list[_Split]) -> list[str]:
    """One for each input, in the user's terms. `points` are those that the rule was grown on."""
    conditions = []
    for name, where in found.space.columns.items():
        own = sorted((s for s in splits if where.start <= s.column < where.stop), key=lambda split: not split.above)
        if own:
            conditions.append(f"{name} is {' and '.join(_side(found, points, name, split) for split in own)}")
    return conditions


def _side(found: Findings, points: pd.DataFrame, name: str, split: _Split) -> str:
    spec, above = found.study.inputs[name], split.above
    if spec.choices and spec.width == 1:
        return str(spec.choices[above])
    if spec.choices:
        return f"{'' if above else 'not '}{spec.choices[split.column - found.space.columns[name].start]}"
    last, first = (float(points[name].iloc[at]) for at in split.between)
    if spec.integer:
        return f"at {'least' if above else 'most'} {with_unit(math.floor((last + first) / 2) + above, spec)}"
    middle = math.sqrt(last * first) if spec.log else (last + first) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    level = next(level for level in roundings if last < level < first)
    return f"{'above' if above else 'below'} {with_unit(level, spec, 12)}"
