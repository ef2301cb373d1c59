"""Users' points in, DataFrames of predictions out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Array, Space

Points: TypeAlias = pd.DataFrame | Iterable[Mapping[str, Any]]
BLOCK = 65_536


def predictions(goal: Goal, points: Points, confidence: float | None, outputs: Sequence[str]) -> pd.DataFrame:
    frame, blocks = _frame(goal.problem.space, points), []
    for start in range(0, max(len(frame), 1), BLOCK):
        rows, allowed = _encode(goal.problem.space, frame.iloc[start : start + BLOCK])
        p_runs, reliable = goal.models.success(rows)
        p_feasible = goal.models.p_feasible(rows, reliable) * allowed
        columns: dict[str, Any] = {"p_runs": p_runs, "p_feasible": p_feasible, "feasible": p_feasible > 0.5}
        if confidence is not None:
            columns["safe"] = p_feasible >= goal.safe_level(confidence)
        for name in outputs:
            mean, sd = goal.models.regressor(name).predict(rows, return_std=True)
            # An output must not hide a column of ours, whatever it is called.
            label = f"{name}_output" if name in columns else name
            columns[label], columns[f"{label}_sd"] = mean, sd
        blocks.append(pd.DataFrame(columns))
    return pd.concat(blocks).set_axis(frame.index)


def limit_probabilities(goal: Goal, points: Points) -> pd.DataFrame:
    frame = _frame(goal.problem.space, points)
    rows, _ = _encode(goal.problem.space, frame)
    return pd.DataFrame({name: goal.models.limit_probability(name, rows) for name in goal.problem.limits}, frame.index)


def _frame(space: Space, points: Points) -> pd.DataFrame:
    if isinstance(points, Mapping):
        raise StudyError("found one mapping. Give a DataFrame, or a list with one dict for each point.")
    frame = points if isinstance(points, pd.DataFrame) else pd.DataFrame(list(points))
    if not len(frame):
        return frame.reindex(columns=list(space.columns))
    for name in space.columns:
        if name not in frame:
            raise StudyError(f"the input '{name}' is missing. Give a value of it for every point.")
    return frame


def _encode(space: Space, frame: pd.DataFrame) -> tuple[Array, NDArray[np.bool_]]:
    """The rows, and where the rules hold."""
    columns = {
        name: frame[name] if space.inputs[name].choices else pd.to_numeric(frame[name], errors="coerce").astype(float)
        for name in space.columns
    }
    rows = space.encode_columns(columns)
    for name, where in space.columns.items():
        bad = np.flatnonzero(~np.isfinite(rows[:, where]).all(axis=1))
        if len(bad):
            found = frame[name].iloc[bad[:1]].tolist()[0]
            raise StudyError(
                f"point {frame.index[bad[0]]}: found {found!r}, which is not a value of the input '{name}'."
            )
    return rows, space.allowed_columns(columns)
