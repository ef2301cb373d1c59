"""Users' points in, DataFrames of predictions out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shoalmap.study.errors import StudyError
from shoalmap.study.space.space import Array, Space
from shoalmap.surrogates.arrays import SAME, Mask

if TYPE_CHECKING:
    from shoalmap.acquisitions.goals.goal import Goal

type Points = pd.DataFrame | Iterable[Mapping[str, Any]]
BLOCK = 65_536


def predictions(goal: "Goal", points: Points, confidence: float | None, outputs: Sequence[str]) -> pd.DataFrame:
    frame, blocks = as_frame(list(goal.problem.space.columns), points), []
    for start in range(0, max(len(frame), 1), BLOCK):
        rows, allowed, in_bounds = encoded(goal.problem.space, frame.iloc[start : start + BLOCK])
        chances = goal.calibration.chances(rows)
        p_feasible = chances.p_feasible * allowed
        columns: dict[str, Any] = {"p_runs": chances.p_runs, "p_feasible": p_feasible, "feasible": p_feasible > 0.5}
        if confidence is not None:
            columns["safe"] = (chances.assured >= confidence) & allowed & in_bounds
        for name in outputs:
            median, sd = goal.models.regressor(name).predict(rows, return_std=True)
            # An output must not hide a column of ours, whatever it is called.
            label = f"{name}_output" if name in (*columns, "in_bounds") else name
            columns[label], columns[f"{label}_sd"] = median, sd * goal.calibration.output_widening(name)
        blocks.append(pd.DataFrame(columns | {"in_bounds": in_bounds}))
    return pd.concat(blocks).set_axis(frame.index)


def limit_probabilities(goal: "Goal", points: Points) -> pd.DataFrame:
    frame = as_frame(list(goal.problem.space.columns), points)
    rows = encoded(goal.problem.space, frame)[0]
    chances = {name: goal.calibration.limit_probability(name, rows) for name in goal.problem.limits}
    return pd.DataFrame(chances, frame.index)


def as_frame(needed: Sequence[str], points: Points) -> pd.DataFrame:
    if isinstance(points, Mapping):
        raise StudyError("found one mapping. Give a DataFrame, or a list with one dict for each point.")
    frame = points if isinstance(points, pd.DataFrame) else pd.DataFrame(list(points))
    if not len(frame):
        return frame.reindex(columns=list(needed))
    for name in needed:
        if name not in frame:
            raise StudyError(f"the input '{name}' is missing. Give a value of it for every point.")
    return frame


def encoded(space: Space, frame: pd.DataFrame) -> tuple[Array, Mask, Mask]:
    """The rows, where the rules hold, and where every input is within its bounds."""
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
    within = (rows >= space.reach[0] - SAME) & (rows <= space.reach[1] + SAME)
    return rows, space.allowed_columns(columns), within.all(axis=1)
