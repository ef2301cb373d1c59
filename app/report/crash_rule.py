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
FEWEST_CRASHES = 4
"""The points that must have crashed where a clause holds. With fewer, it may be a coincidence."""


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
    caught: int
    missed: int
    """The crashes that it foretells, and those that it does not."""
    false_alarms: int
    """The runs that it warns of, though they finished."""
    from_model: bool
    """Whether it sums up the crash model, because no rule from the runs alone held for runs that it had not seen."""


def crash_rule(found: Findings) -> CrashRule | None:
    """A rule that catches most crashes: one that beats guessing on the runs, or else one that sums up the model."""
    data = found.history
    rows, crashed = data.rows, ~data.ran
    if len(data.pooled) < 2 * _FOLDS or crashed.sum() < FEWEST_CRASHES or data.ran.sum() < 2:
        return None

    def borne_out(rule: _Rule) -> _Rule:
        """The clauses under which most runs crashed, at enough points."""
        return [
            splits
            for splits in rule
            if splits
            and np.count_nonzero(data.count((inside := _holds([splits], rows)) & crashed)) >= FEWEST_CRASHES
            and crashed[inside].mean() > 0.5
        ]

    def described(rule: _Rule, points: pd.DataFrame, *, from_model: bool) -> CrashRule | None:
        warned, clauses = _holds(rule, rows), []
        for splits in rule:
            inside = _holds([splits], rows)
            clauses.append(Clause(_conditions(found, points, splits), int(inside.sum()), int(crashed[inside].sum())))
        clauses.sort(key=lambda clause: -clause.crashed)
        caught, missed, false_alarms = (
            int(one.sum()) for one in (warned & crashed, ~warned & crashed, warned & ~crashed)
        )
        return CrashRule(clauses, caught, missed, false_alarms, from_model) if caught > missed else None

    right = np.empty(len(rows), bool)
    for seen, unseen in GroupKFold(_FOLDS, shuffle=True, random_state=0).split(rows, groups=data.point_index):
        right[unseen] = _holds(_grow(rows[seen], crashed[seen]), rows[unseen]) == crashed[unseen]
    if right.mean() > _guessing(crashed) + _CLEARLY * (1 - _guessing(crashed)):
        return described(borne_out(_grow(rows, crashed)), found.points, from_model=False)
    # Runs that crowd the border can defeat a tree, even where the region has a simple shape.
    modelled = (found.predicted["p_runs"] < 0.5).to_numpy()
    rule = borne_out(_grow(found.rows[:_MODEL_POINTS], modelled[:_MODEL_POINTS]))
    fits = (_holds(rule, found.rows) != modelled).mean() < 0.6 * (1 - _guessing(modelled))
    return described(rule, found.sample, from_model=True) if fits else None


def _guessing(crashed: Any) -> float:
    """The accuracy of always naming the commoner outcome."""
    return float(max(crashed.mean(), 1 - crashed.mean()))


def _grow(rows: Array, crashed: Any) -> _Rule:
    """The tree's paths to crashes, less each condition and clause that makes it no more right."""
    # A leaf must remove a twentieth of the impurity, which keeps noise out of the rule.
    tree = DecisionTreeClassifier(max_leaf_nodes=6, min_samples_leaf=2, ccp_alpha=0.1 * crashed.var(), random_state=0)
    rule = _paths(tree.fit(rows, crashed).tree_, 0, rows, crashed, np.arange(len(rows)))

    def mistakes(rule: _Rule) -> int:
        return int((_holds(rule, rows) != crashed).sum())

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


def _holds(rule: _Rule, rows: Array) -> Any:
    holds = np.zeros(len(rows), bool)
    for splits in rule:
        holds |= np.all([(rows[:, split.column] > split.threshold) == split.above for split in splits], axis=0)
    return holds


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
