"""A map of the feasible region."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from shoalmap.acquisitions.criteria import CRITERIA
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.results import Result, Verdict
from shoalmap.study.units import counted
from shoalmap.study.words import percent

SHARP, USABLE = 0.03, 0.12  # Estimated errors.
LEAST_COVERED = 0.7


class RegionGoal(Goal):
    name = "region"
    asked_by = "Remove minimize or maximize"
    strategies: ClassVar = {
        "auto": "look_ahead:AuditedLookAhead",
        **dict.fromkeys(CRITERIA, "look_ahead:LookAhead"),
        "sobol": "sobol:Sobol",
    }

    @property
    def design_size(self) -> int:
        return (3 if self.problem.limits else 5) * self.problem.space.dimension + 2

    def result(self, run_ids: Sequence[int]) -> Result:
        if (error := self.estimated_error()) is None:
            return Result()
        line = f"Estimated error: {error:.2g} (volume misjudged, over feasible volume)"
        return Result({"estimated_error": error}, [line], f"estimated error {error:.2g}")

    def stop_reason(self) -> str | None:
        """The error must be within the target, and the latest runs must bear out a like claim made before them."""
        data, target = self.data, self.problem.stop_at_error
        # No estimate allows for an island that nothing has hinted at. Where runs crash, there are fewer hints.
        fewest = 10 * self.problem.space.dimension + (10 if data.ran.all() else 30)
        if not target or len(data.pooled) < fewest or (error := self.estimated_error()) is None or error > target:
            return None
        first = data.take(np.arange(int(self.settings.settled_share * len(data))))
        earlier = type(self)(Models(first, self.settings, {}))
        if (earlier.estimated_error() or np.inf) > 2 * target:
            return None
        now, before = self.nodes.probability > 0.5, earlier.models.feasibility.probability(self.nodes.uniform) > 0.5
        if (now != before).sum() > 2 * target * now.sum():
            return None
        return f"The estimated error, {error:.2g}, is within stop_at_error ({target:g})."

    def verdict(self, converged: str | None) -> Verdict:
        if (error := self.estimated_error()) is None:
            return self._without_a_border()
        target, points = self.problem.stop_at_error, len(self.data.pooled)
        size = "as large as" if error >= 1 else f"{percent(error)} of"
        word = "feasible" if self.problem.limits else "safe"
        reason = f"The volume that the models expect to misjudge is {size} the {word} volume."
        if error > (target or USABLE):
            return Verdict("poor", "The map is still rough: more runs are worth it.", reason)
        doubts = [
            f"the model of {check.name} is surer than its errors warrant"
            for check in self.validation.outputs
            if check.covered < LEAST_COVERED and check.right_side not in (None, 1.0)
        ]
        if points < 10 + 5 * self.problem.space.dimension:
            doubts.append(f"it rests on only {counted(points, 'point')}")
        if doubts:
            headline = "The map looks good, but more runs should confirm it."
            return Verdict("fair", headline, f"{reason} Take that with care: {' and '.join(doubts)}.")
        reason += " A small region that no run has come near can escape that estimate."
        if error <= (target or SHARP):
            return Verdict("good", "The border is well placed: more runs would add little.", reason)
        return Verdict("fair", "The map is usable, and more runs would sharpen its border.", reason)

    def _without_a_border(self) -> Verdict:
        points = counted(len(self.data.pooled), "point")
        if not self.data.met.any():
            return self._nothing_feasible()
        if not self.data.met.all():
            return Verdict("poor", "It is too early to say.", f"With {points}, the map is mostly a guess. Add runs.")
        headline = "Every run finished and met its limits." if self.problem.limits else "No run crashed."
        # Of uniform points, the share that all miss with a chance of one in twenty.
        hidden = 1 - 0.05 ** (1 / len(self.data.pooled))
        reason = (
            f"No border was found at {points}. If they are spread evenly, a bad region of up to about "
            f"{percent(hidden)} of the space could still have been missed. More runs would narrow that; "
            "wider bounds may find the border."
        )
        return Verdict("good" if hidden < USABLE else "fair", headline, reason)
