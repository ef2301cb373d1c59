"""A map of the feasible region."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from shoalmap.acquisitions.criteria import CRITERIA
from shoalmap.acquisitions.design import SAME_POINT, allowed_sample, gaps
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.results import Result, Verdict
from shoalmap.study.units import counted
from shoalmap.study.words import percent
from shoalmap.surrogates.arrays import Array, Mask, distinct

SHARP, USABLE = 0.03, 0.12  # Estimated errors.
NOTABLE, MOSTLY = 0.1, 0.75  # Shares of the error that are chance.
SURE = 0.95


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
        floor, lines = self._floor, [f"Estimated error: {error:.2g} (volume misjudged, over feasible volume)"]
        if floor >= NOTABLE * error or self._out_of_reach:
            lines.append(f"  About {floor:.2g} of it is chance, which no further runs can remove.")
        if self._out_of_reach:
            lines.append(f"  So stop_at_error ({self.problem.stop_at_error:g}) seems out of reach.")
        return Result({"estimated_error": error, "error_floor": floor}, lines, f"estimated error {error:.2g}")

    def stop_reason(self) -> str | None:
        if not self._seems_done or self._tests_due or self._failed_tests:
            return None
        target = self.problem.stop_at_error
        return f"The estimated error, {self.estimated_error():.2g}, is within stop_at_error ({target:g})."

    def checks(self, pending: Array, count: int, random: np.random.Generator) -> Array:
        """Random rows where success is thought sure. Runs gather at the border, and would miss crashes inside it."""
        if not (self._seems_done and self._tests_due):
            return pending[:0]
        rows = allowed_sample(self.problem.space, 4096, random)
        chances = self.calibration.chances(rows)
        rows = rows[(chances.p_feasible > 0.5) & (self.models.success(rows)[0] > self._sure)]
        # Half are near the border, where a run soonest shows that it is not sharp.
        depths = self.models.classifier.leading.at(rows).mean
        near = rows[np.argsort(depths)[: int(self.settings.calibration.shallow_tests * len(rows))]]
        rows = distinct(random.permutation(np.vstack([near, rows[: len(near) + count]])))[0]
        return rows[gaps(rows, np.vstack([self.data.rows, pending])) > SAME_POINT][:count]

    def verdict(self, converged: str | None) -> Verdict:
        if (error := self.estimated_error()) is None:
            return self._without_a_border()
        target, floor = self.problem.stop_at_error, self._floor
        wrong = "100 or more" if error >= 1 else f"about {round(100 * error, 2):.2g}"
        reason = f"For every 100 feasible designs, the map is expected to put {wrong} on the wrong side of its border."
        if floor >= NOTABLE * error or self._out_of_reach:
            reason += f" Chance accounts for an error of about {percent(floor)}, which no further runs can remove."
        if self._out_of_reach:
            return Verdict("fair", "Chance alone keeps the error above stop_at_error.", reason)
        if error > (target or SHARP) and floor > MOSTLY * error:
            return Verdict("fair", "Most of the error is chance: more runs would remove little of it.", reason)
        if error > (target or USABLE):
            return Verdict("poor", "The map is still rough: more runs are worth it.", reason)
        if error > (target or SHARP):
            return Verdict("fair", "The map is usable, and more runs would sharpen its border.", reason)
        if doubts := list(self._doubts()):
            headline = "The map looks good, but more runs should confirm it."
            care = f"Take that with care: {' and '.join(doubts)}. `shoalmap validate` measures the error."
            return Verdict("fair", headline, f"{reason} {care}")
        reason += " A small region that no run has come near can escape that estimate."
        return Verdict("good", "The border is well placed: more runs would add little.", reason)

    @property
    def _floor(self) -> float:
        return min(self.calibration.error.floor, 1.0)

    @property
    def _out_of_reach(self) -> bool:
        """With few runs, a border that is merely intricate can pass for chance."""
        enough = len(self.data.pooled) >= 10 + 5 * self.problem.space.dimension
        return enough and self._floor > (self.problem.stop_at_error or np.inf)

    @cached_property
    def _seems_done(self) -> bool:
        """The error is within the target, and the latest runs bear out a like claim made before them."""
        data, target = self.data, self.problem.stop_at_error
        # No estimate allows for an island that nothing has hinted at. Where runs crash, there are fewer hints.
        fewest = 10 * self.problem.space.dimension + (10 if data.ran.all() else 30)
        if not target or len(data.pooled) < fewest or (self.estimated_error() or np.inf) > target:
            return False
        first = data.take(np.arange(int(self.settings.settled_share * len(data))))
        if self.calibration.cautious_error > target or not first.met.any() or first.met.all():
            return False
        before = Models(first, self.settings, {}).feasibility.probability(self.nodes.uniform)
        now = self.nodes.probability
        return bool(np.where(before > 0.5, 1 - now, now).sum() <= 2 * target * now.sum())

    @property
    def _target(self) -> float:
        return self.problem.stop_at_error or SHARP

    @property
    def _sure(self) -> float:
        """The forecast of success above which a run tests the inside of the region."""
        return min(SURE, 1 - self._target)

    @cached_property
    def _tests(self) -> Mask:
        """Whether the point of each such later run succeeded."""
        forecasts, data = self.calibration.forecasts, self.data
        return data.pooled.ran[data.point_index[forecasts.runs[forecasts.p_runs > self._sure]]]

    @property
    def _tests_due(self) -> bool:
        """Whether they are too few to show crashes at the rate of the target."""
        settings = self.settings.calibration
        return not self.data.ran.all() and len(self._tests) < min(settings.tests / self._target, settings.most_tests)

    @property
    def _failed_tests(self) -> bool:
        """Whether the error is above the target when their rate of crashes is taken for the part that is chance."""
        if self.data.ran.all() or self._tests.all():
            return False
        return bool(self.calibration.cautious_error - self._floor + (~self._tests).mean() > self._target)

    def _doubts(self) -> Iterator[str]:
        if (points := len(self.data.pooled)) < 10 + 5 * self.problem.space.dimension:
            yield f"it rests on only {counted(points, 'point')}"
        elif self._failed_tests:
            yield f"{(~self._tests).sum()} of {counted(len(self._tests), 'run')} crashed where success was forecast"
        elif self._tests_due:
            yield "few runs have looked for crashes well inside the border"
        if self.calibration.cautious_widening >= self.settings.calibration.most_widening:
            yield "later runs moved the border far more than the models had expected"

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
