"""Users' designs in, a DataFrame of how they fare over the uncertain inputs out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from shoalmap.acquisitions.predictions import Points, as_frame, encoded, predictions
from shoalmap.study.errors import StudyError
from shoalmap.surrogates.arrays import SAME

if TYPE_CHECKING:
    from shoalmap.acquisitions.goals.robust import RobustGoal

_SCENARIOS = 256


def design_predictions(
    goal: "RobustGoal", points: Points, confidence: float | None, outputs: Sequence[str]
) -> pd.DataFrame:
    """Whole points are predicted as single runs, with the failure probability of their designs beside them."""
    space, designs = goal.problem.space, goal.designs
    frame = as_frame(goal.problem.chosen, points)
    given = [name for name in goal.unchosen if name in frame]
    if given and (missing := [name for name in goal.unchosen if name not in frame]):
        raise StudyError(
            f"found {given[0]}, which is not chosen, but not {missing[0]}. "
            "Give only the chosen inputs to judge designs, or every input to judge single runs."
        )
    if not len(goal.data):
        raise StudyError("no run has finished yet, so there is nothing to predict from.")
    rows, allowed, _ = encoded(space, frame.assign(**goal.unchosen))
    in_bounds = (np.abs(rows - 0.5) <= 0.5 + SAME).all(axis=1)
    failing, sureness, crashing = designs.chances(rows)
    if given:
        single = predictions(goal, frame, confidence, outputs)
        return single.rename(columns={"failure_probability": "failure_probability_output"}).assign(
            failure_probability=failing
        )
    p_feasible = ndtr(sureness) * allowed
    columns: dict[str, Any] = {"p_runs": 1 - crashing, "p_feasible": p_feasible, "feasible": p_feasible > 0.5}
    if confidence is not None:
        columns["safe"] = (p_feasible >= confidence) & in_bounds
    columns["failure_probability"] = failing
    for name in outputs:
        mean, sd, sampling = designs.means(name, rows, _SCENARIOS)
        worst = np.arange(len(rows)), (designs.worse(name) * mean).argmax(axis=1)
        label = f"{name}_output" if name in (*columns, "in_bounds") else name
        columns[label], columns[f"{label}_sd"] = mean[worst], np.hypot(sd, sampling)[worst]
    return pd.DataFrame(columns | {"in_bounds": in_bounds}, frame.index)
