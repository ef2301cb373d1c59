"""What every goal has. A new one is made whenever a run is told, so it may cache all that it works out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.design import allowed_sample, farthest
from shoalmap.acquisitions.map_validation import plan_map, score_map
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.results import Best, FailureProbability, Mean, Result, Verdict
from shoalmap.acquisitions.sampling import Plan
from shoalmap.acquisitions.validation import Validation
from shoalmap.study.errors import StudyError
from shoalmap.study.words import percent
from shoalmap.surrogates.arrays import Array, distinct

if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.calibration import Calibration
    from shoalmap.acquisitions.goals.nodes import IntegrationNodes
    from shoalmap.acquisitions.predictions import Points

LEAST_ERROR = 1e-4  # The integration nodes cannot resolve less.


class Goal(ABC):
    name: ClassVar[str]
    """Also that of its part of the report, under report/goals/."""
    asked_by: ClassVar[str]
    """How to change a study file so that it has this goal."""
    strategies: ClassVar[Mapping[str, str]]
    """For each value of `strategy`, `auto` among them, its file and class under strategies/."""
    design_at_once: ClassVar[bool] = True
    """Whether the whole first design goes out in the first round."""

    def __init__(self, models: Models) -> None:
        self.models, self.problem, self.data, self.settings = models, models.problem, models.data, models.settings

    @property
    @abstractmethod
    def design_size(self) -> int:
        """Points in the first design, unless the study, its budget or its strategy says otherwise."""

    @abstractmethod
    def result(self, run_ids: Sequence[int]) -> Result:
        """The answer so far. `run_ids` are the numbers by which users know the runs."""

    @abstractmethod
    def verdict(self, converged: str | None) -> Verdict:
        """Once a run has succeeded. `converged` is the strategy's reason to stop, if it has one."""

    def stop_reason(self) -> str | None:
        """Why the answer needs no more runs, if that is so. A run has succeeded."""
        return None

    def best(self) -> Best | None:
        """The one design that the goal singles out, if it does."""
        return None

    def front(self) -> list[Best]:
        """The designs that no other beats in every objective."""
        return [best] if (best := self.best()) else []

    def predict(self, points: "Points", confidence: float | None, outputs: Sequence[str]) -> "pd.DataFrame":
        from shoalmap.acquisitions.predictions import predictions

        return predictions(self, points, confidence, outputs)

    def failure_probability(self, design: Mapping[str, Any] | None) -> FailureProbability:
        raise StudyError("a failure probability needs uncertain inputs. Give one a distribution or a tolerance.")

    def mean(self, name: str, design: Mapping[str, Any] | None) -> Mean:
        raise StudyError("a mean needs uncertain inputs. Give one a distribution or a tolerance, or use predict.")

    @cached_property
    def nodes(self) -> "IntegrationNodes":
        """The measure that errors and criteria are integrated over: by default, even over the allowed space."""
        from shoalmap.acquisitions.goals.nodes import place_nodes

        return place_nodes(self.problem.space, self.models.feasibility, self.settings.nodes, self.models.random(0))

    @cached_property
    def calibration(self) -> "Calibration":
        from shoalmap.acquisitions.calibration import Calibration

        return Calibration(self.models, lambda: self.nodes.uniform)

    @cached_property
    def validation(self) -> Validation:
        return Validation(self.models)

    def estimated_error(self) -> float | None:
        """None until runs have been seen on both sides of the border: before that, it would be the prior's guess."""
        met = self.data.met
        if not met.any() or met.all() or len(self.data.pooled) < self.problem.space.dimension + 2:
            return None
        return min(max(self.calibration.error.expected, LEAST_ERROR), 1.0)

    def checks(self, pending: Array, count: int, random: np.random.Generator) -> Array:
        """Up to `count` rows that must be run to test the answer before the study may stop."""
        return pending[:0]

    def plan_validation(self, count: int, random: np.random.Generator) -> Plan:
        """`count` fresh points on which to test the answer, and what it claims of them. By default, the map's."""
        return plan_map(self, count, random)

    def score_validation(self, plan: Plan, fresh: Dataset) -> Result:
        """`fresh` has a row for each point of `plan`, replicates pooled. Today's models have seen them: use none."""
        return score_map(plan, fresh)

    def safe_rows(self, count: int, confidence: float) -> Array:
        """Up to `count` rows spread over the conservative region."""
        space, random = self.problem.space, self.models.random(2)
        told = space.snap(self.data.pooled.rows)
        rows, safe = told[space.allowed(told)], told[:0]
        for _ in range(20):
            rows = np.vstack([rows, allowed_sample(space, 4096 + 2 * count, random)])
            safe = np.vstack([safe, rows[self.calibration.chances(rows).assured >= confidence]])
            safe = distinct(safe)[0]
            if len(safe) >= len(told) + 4 * count:
                break
            # A small region is easier to hit from points known to be inside it.
            near = safe[random.integers(len(safe), size=4096)] if len(safe) else safe
            near = space.snap(near + random.standard_normal(near.shape) * random.exponential(0.05, (len(near), 1)))
            rows = near[space.allowed(near)]
        return farthest(random.permutation(safe)[: 4 * count], safe[:0], count)

    def _nothing_feasible(self) -> Verdict:
        reason = (
            f"Of the points sampled, the likeliest has a chance of {percent(self.nodes.probability.max())} of being "
            "feasible. If that is small, look at the limits and the bounds before spending more runs."
        )
        return Verdict("poor", "No run has met every limit.", reason)
