"""The designs that fail seldom enough, whatever the inputs that are not chosen turn out to be."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shoalmap.acquisitions.goals.robust import RobustGoal
from shoalmap.acquisitions.results import Result, Verdict
from shoalmap.acquisitions.sampling import Plan
from shoalmap.study.errors import StudyError
from shoalmap.study.units import counted
from shoalmap.study.words import percent
from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.acquisitions.reliability.targets import Targets

SHARP, USABLE = 0.03, 0.12  # Estimated errors.
LEAST_ERROR = 1e-3  # The sample of scenarios cannot resolve less.


class RobustRegionGoal(RobustGoal):
    name = "robust_region"
    asked_by = "Give some inputs a distribution, and remove minimize or maximize"

    @cached_property
    def _spread(self) -> tuple[Array, Array]:
        """Designs spread evenly, and how sure each is to be feasible, in deviations."""
        rows = self.designs.spread(self.settings.reliability.designs)
        return rows, self._sureness(rows)

    def targets(self, confirming: bool) -> "Targets":
        return self._targets

    def estimated_error(self) -> float | None:
        """The volume of designs expected to be misjudged, over the feasible volume. None until there is a border."""
        from scipy.special import ndtr

        if len(self.data.pooled) < self.problem.space.dimension + 2 or self.data.met.all() or not self.data.met.any():
            return None
        sureness = self._spread[1]
        factor, doubt = self._doubt(sureness)
        return float(np.clip(doubt.sum() / factor / max(ndtr(sureness).sum(), 1e-300), LEAST_ERROR, 1.0))

    def result(self, run_ids: Sequence[int]) -> Result:
        if (error := self.estimated_error()) is None:
            return Result(lines=[f"Designs that {self.requirement}: the runs do not yet show a border"])
        share = float((self._spread[1] > 0).mean())
        lines = [
            f"Designs that {self.requirement}: {percent(share) if share else 'none found'}",
            f"Estimated error: {error:.2g} (volume of designs misjudged, over feasible volume)",
        ]
        return Result({"estimated_error": error, "feasible_share": share}, lines, f"estimated error {error:.2g}")

    def stop_reason(self) -> str | None:
        """The error must be within the target, and the latest runs must not have moved the border by much more."""
        target = self.problem.stop_at_error
        if not target or not self.enough_points or (error := self.estimated_error()) is None or error > target:
            return None
        if (self.earlier.estimated_error() or np.inf) > 2 * target:
            return None
        rows, now = self._spread[0], self._spread[1] > 0
        before = self.earlier.designs.judge(rows, self.designs.sample(self.settings.reliability.steering))
        if (now != (before.failing().max(axis=1) <= self.designs.bound)).sum() > 2 * target * now.sum():
            return None
        return f"The estimated error, {error:.2g}, is within stop_at_error ({target:g})."

    def plan_validation(self, count: int, random: np.random.Generator) -> Plan:
        """Telling whether one design is feasible would take many runs, so those called feasible are tested together."""
        rows, sureness = self._spread
        if not (sureness > 0).any():
            raise StudyError("no design is yet expected to be feasible, so there is nothing to validate. Add runs.")
        return self._plan_at(rows[sureness > 0], "mean failure probability of the feasible designs", count, random)

    def verdict(self, converged: str | None) -> Verdict:
        points = counted(len(self.data.pooled), "point")
        if (error := self.estimated_error()) is None:
            seen = "No run has failed" if self.data.met.all() else "The runs do not yet show a border"
            return Verdict("poor", "It is too early to say.", f"{seen} at {points}. Add runs.")
        if not (self._spread[1] > 0).any():
            reason = f"None of {len(self._spread[0])} designs spread over the bounds is expected to {self.requirement}."
            return Verdict("poor", "No feasible design has been found.", f"{reason} Look at the limits and the bounds.")
        target = self.problem.stop_at_error
        reason = f"The designs that the models expect to misjudge take up {percent(error)} of the feasible volume."
        if error > (target or USABLE):
            return Verdict("poor", "The map of designs is still rough: more runs are worth it.", reason)
        if not self.enough_points:
            headline = "The map of designs looks good, but more runs should confirm it."
            return Verdict("fair", headline, f"{reason} Take that with care: it rests on only {points}.")
        reason += " The estimate does not cover a way to fail that no run has come near."
        if error <= (target or SHARP):
            return Verdict("good", "The border among designs is well placed: more runs would add little.", reason)
        return Verdict("fair", "The map of designs is usable, and more runs would sharpen its border.", reason)

    @cached_property
    def _targets(self) -> "Targets":
        """The failure probabilities of designs that may be misjudged. Steps from those find the border more closely."""
        from shoalmap.acquisitions.reliability.importance import resample
        from shoalmap.acquisitions.reliability.targets import Targets

        settings, random, (rows, sureness) = self.settings.reliability, self.models.random(23), self._spread
        near = rows[resample(self._doubt(sureness)[1], len(rows) // 4, random)]
        near = self.designs.of(near + random.standard_normal(near.shape) * random.exponential(0.05, (len(near), 1)))
        near = near[self.problem.space.allowed(near)]
        rows, sureness = np.vstack([rows, near]), np.append(sureness, self._sureness(near))
        doubt = self._doubt(sureness)[1]
        picked, repeats = np.unique(resample(doubt, settings.border_designs, random), return_counts=True)
        count = self.settings.nodes // len(picked)
        return Targets.joined(
            [
                self._design_targets(rows[at], count, stake, random)
                for at, stake in zip(picked, repeats.tolist(), strict=True)
            ]
        )

    def _sureness(self, rows: Array) -> Array:
        return self._judge(rows).sureness(self.designs.bound).min(axis=1)

    def _doubt(self, sureness: Array) -> tuple[float, Array]:
        """Each design's chance of being misjudged, under the factor on deviations that puts enough of them in doubt."""
        from scipy.special import ndtr

        from shoalmap.acquisitions.reliability.targets import widened

        return widened(lambda factor: ndtr(-np.abs(sureness) / factor), 1.0, len(sureness) / 24)
