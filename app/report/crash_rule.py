"""A short rule for where runs crash, from a shallow decision tree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from shoalmap.report.findings import Findings
from shoalmap.report.words import with_unit

_FOLDS = 5
Step = tuple[int, bool, float]
"""A column of the unit cube, whether the branch lies above the threshold, and the threshold."""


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
    """Of trees grown in the same way, on runs at points that they did not see."""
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
    # A split must remove a twentieth of the impurity, which keeps noise out of the rule.
    tree = DecisionTreeClassifier(
        max_depth=4, max_leaf_nodes=6, min_samples_leaf=2, ccp_alpha=0.1 * share * (1 - share), random_state=0
    )
    folds = GroupKFold(_FOLDS, shuffle=True, random_state=0)
    accuracy = float((cross_val_predict(tree, rows, crashed, groups=found.site, cv=folds) == crashed).mean())
    paths = _paths_to_crashes(tree.fit(rows, crashed).tree_, 0)
    if not any(paths):
        return None
    agreement = float((tree.predict(found.rows) == (found.predicted["p_runs"] < 0.5)).mean())
    clauses = sorted((_clause(found, path) for path in paths), key=lambda clause: -clause.crashed)
    return CrashRule(clauses, accuracy, max(share, 1 - share), agreement)


def _paths_to_crashes(tree: Any, node: int) -> list[list[Step]]:
    if tree.children_left[node] < 0:
        return [[]] if tree.value[node, 0].argmax() else []
    below, above = (_paths_to_crashes(tree, side[node]) for side in (tree.children_left, tree.children_right))
    if below == above == [[]]:
        return [[]]
    column, threshold = int(tree.feature[node]), float(tree.threshold[node])
    sides = ((False, below), (True, above))
    return [[(column, is_above, threshold), *path] for is_above, paths in sides for path in paths]


def _clause(found: Findings, path: list[Step]) -> Clause:
    rows = found.history.rows.astype(np.float32)  # As the tree sees them.
    inside = np.ones(len(rows), bool)
    conditions: dict[tuple[int, bool], str] = {}
    for column, above, threshold in path:
        higher = rows[:, column] > threshold
        # A later split of the same column and side is tighter, and replaces the earlier one.
        conditions[column, above] = _condition(found, column, above, inside & ~higher, inside & higher)
        inside &= higher == above
    texts = [conditions[key] for key in sorted(conditions, key=lambda key: (key[0], not key[1]))]
    return Clause(texts, int(inside.sum()), int((inside & ~found.history.ran).sum()))


def _condition(found: Findings, column: int, above: bool, lower: Any, higher: Any) -> str:
    """The split between the runs `lower` and `higher`, in the user's terms."""
    name, where = next(item for item in found.space.columns.items() if item[1].start <= column < item[1].stop)
    spec, values = found.study.inputs[name], found.points[name]
    if spec.choices and spec.width == 1:
        return f"{name} is {spec.choices[above]}"
    if spec.choices:
        return f"{name} is {'' if above else 'not '}{spec.choices[column - where.start]}"
    last, first = float(values[lower].max()), float(values[higher].min())
    if spec.integer:
        middle = math.floor((last + first) / 2)
        return f"{name} is at {'least' if above else 'most'} {with_unit(middle + above, spec)}"
    middle_value = math.sqrt(last * first) if spec.log else (last + first) / 2
    roundings = (float(f"{middle_value:.{digits}g}") for digits in range(2, 18))
    level = next(level for level in roundings if last < level < first)
    return f"{name} is {'above' if above else 'below'} {with_unit(level, spec, 12)}"
