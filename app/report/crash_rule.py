"""A short rule for where runs crash, from a shallow decision tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeClassifier

from shoalmap.report.findings import Findings
from shoalmap.report.words import with_unit
from shoalmap.study.space import Array

_FOLDS = 5


@dataclass(frozen=True)
class _Split:
    """One side of a threshold on a column of the unit cube."""

    column: int
    above: bool
    threshold: float
    between: tuple[int, int]
    """The runs just below and just above it."""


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
    """Of rules grown in the same way, on runs at points that they did not see."""
    guessing: float
    agreement: float
    """With the crash model, over the whole space."""

    @property
    def is_useful(self) -> bool:
        return self.accuracy > self.guessing


def crash_rule(found: Findings) -> CrashRule | None:
    """None if there are too few runs of either kind, or if the tree finds no place where most of them crash."""
    rows, crashed = found.history.rows, ~found.history.ran
    share = float(crashed.mean())
    if len(found.sites) < 2 * _FOLDS or min(crashed.sum(), (~crashed).sum()) < 2:
        return None
    right = 0
    for seen, unseen in GroupKFold(_FOLDS, shuffle=True, random_state=0).split(rows, groups=found.site):
        right += int((_fires(_grow(rows[seen], crashed[seen]), rows[unseen]) == crashed[unseen]).sum())
    rule = _grow(rows, crashed)
    if not rule or not all(rule):
        return None
    agreement = float((_fires(rule, found.rows) == (found.predicted["p_runs"] < 0.5)).mean())
    clauses = [
        Clause(_conditions(found, splits), int(inside.sum()), int((inside & crashed).sum()))
        for splits in rule
        for inside in [_fires([splits], rows)]
    ]
    clauses.sort(key=lambda clause: -clause.crashed)
    return CrashRule(clauses, right / len(rows), max(share, 1 - share), agreement)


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


def _conditions(found: Findings, splits: list[_Split]) -> list[str]:
    """One for each input, in the user's terms."""
    conditions = []
    for name, where in found.space.columns.items():
        own = sorted((s for s in splits if where.start <= s.column < where.stop), key=lambda split: not split.above)
        if own:
            conditions.append(f"{name} is {' and '.join(_side(found, name, split) for split in own)}")
    return conditions


def _side(found: Findings, name: str, split: _Split) -> str:
    spec, above = found.study.inputs[name], split.above
    if spec.choices and spec.width == 1:
        return str(spec.choices[above])
    if spec.choices:
        return f"{'' if above else 'not '}{spec.choices[split.column - found.space.columns[name].start]}"
    last, first = (float(found.runs[at].point[name]) for at in split.between)
    if spec.integer:
        return f"at {'least' if above else 'most'} {with_unit(math.floor((last + first) / 2) + above, spec)}"
    middle = math.sqrt(last * first) if spec.log else (last + first) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    level = next(level for level in roundings if last < level < first)
    return f"{'above' if above else 'below'} {with_unit(level, spec, 12)}"
