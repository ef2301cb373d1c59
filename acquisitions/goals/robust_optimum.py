"""The design with the best mean objective among those that fail seldom enough. It is a prediction, not a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shoalmap.acquisitions.design import gaps
from shoalmap.acquisitions.goals.robust import RobustGoal
from shoalmap.acquisitions.reliability.words import spell_interval
from shoalmap.acquisitions.results import Best, Result, Verdict
from shoalmap.acquisitions.sampling import Plan
from shoalmap.study.errors import StudyError
from shoalmap.study.space.inputs import Point
from shoalmap.study.units import counted
from shoalmap.study.words import number, percent, spell_point
from shoalmap.surrogates.arrays import Array, Mask

if TYPE_CHECKING:
    from shoalmap.acquisitions.reliability.optimum import OptimumBounds
    from shoalmap.acquisitions.reliability.targets import Targets

CLOSE_ENOUGH = 0.005
"""The default of stop_at_error. The models always keep a little doubt, so a much smaller one may never be met."""
NEAR = 0.02
"""A run is at a design if each chosen input is within this share of its range, beyond what its tolerance explains."""


@dataclass(frozen=True)
class Confirmation:
    points: int
    """That were run at the design."""
    agreeing: int
    """Those that the models predict well when each is left out."""
    needed: int

    def __bool__(self) -> bool:
        return self.agreeing >= max(self.needed, 0.75 * self.points)

    def __str__(self) -> str:
        if not self.points:
            return "No run has yet been made at this design"
        word = "Confirmed" if self else "Not yet confirmed"
        return f"{word}: of {counted(self.points, 'point')} run at this design, {self.agreeing} came out as predicted"


class RobustOptimumGoal(RobustGoal):
    name = "robust_optimum"
    asked_by = "Give some inputs a distribution, and add minimize or maximize"

    @cached_property
    def bounds(self) -> "OptimumBounds":
        from shoalmap.acquisitions.reliability.optimum import OptimumBounds

        return OptimumBounds(self.designs)

    @property
    def answer(self) -> Array | None:
        """The best design whose whole interval is within max_failure, on a large sample of its own."""
        return self._checked[0]

    def design_row(self, design: Mapping[str, Any] | None) -> Array:
        if design is not None:
            return super().design_row(design)
        if self.answer is None:
            raise StudyError(f"no design is yet sure to {self.requirement}. Add runs, or name a design.")
        return self.answer

    def best(self) -> Best | None:
        """Its point has only the chosen inputs, and its outputs are predicted means. `index` is the nearest run."""
        return self._best

    def confirms(self, points: int) -> bool:
        """True for the last few runs of the budget, and for those after the search has converged."""
        budget = (self.problem.budget or np.inf) / self.problem.replicates
        last = budget - self.settings.reliability.confirming - 1 < points < budget
        return bool(self.bounds.cautious and (last or self._converged))

    def targets(self, confirming: bool) -> "Targets":
        from shoalmap.acquisitions.reliability.targets import Targets

        if confirming not in self._targets:
            random, stakes = self.models.random(24), self.bounds.stakes()
            if confirming:
                stakes = [(stakes[0][0] if self.answer is None else self.answer, *stakes[0][1:])]
            count = self.settings.nodes // (2 * len(stakes))
            parts = [self._design_targets(design, count, stake, random) for design, stake, _ in stakes]
            parts += [self.bounds.cost_targets(design, stake) for design, _, stake in stakes]
            self._targets[confirming] = Targets.joined(parts)
        return self._targets[confirming]

    def estimated_error(self) -> float | None:
        """How much better a design may yet be, as a share of the best mean objective."""
        return None if self.answer is None else self._gap

    def result(self, run_ids: Sequence[int]) -> Result:
        if self.answer is None or not (best := self.best()):
            return Result(lines=[f"Best design: none is yet sure to {self.requirement}"])
        found = self.failure_probability(None) if self.problem.space.scattered else None
        described, confirmed, (name,) = (
            self._describe(found, self._answer_means),
            self.confirmation,
            self.problem.objectives,
        )
        values = {
            **described.values,
            "best": {
                "run": None,
                "point": best.point,
                "outputs": best.outputs,
                "runs": best.runs,
                "successes": best.successes,
            },
            "confirmation": {"points": confirmed.points, "agreeing": confirmed.agreeing},
            "estimated_error": self._gap,
        }
        lines = [
            "Best design, as the models predict it:",
            f"  {spell_point(best.point, 6)}",
            *described.lines,
            str(confirmed),
        ]
        return Result(values, lines, f"best mean {name} = {number(best.outputs[name])}, predicted")

    def stop_reason(self) -> str | None:
        if not self._converged or self._gap > self._target or not self.confirmation:
            return None
        return f"No design is expected to be more than {percent(self._target)} better, and runs at this one confirm it."

    def plan_validation(self, count: int, random: np.random.Generator) -> Plan:
        """The plan names the design, since the fresh runs train the models and so move the answer."""
        from shoalmap.acquisitions.reliability.validation import with_claims

        design = self.design_row(None)
        if self.problem.space.scattered:
            plan = super().plan_validation(count, random)
        else:
            cases = self.designs.in_cases(design[None])[0]
            plan = self._plan(cases, np.ones(len(cases)), "share of cases that fail", count, random)
        return with_claims(plan, design=self._chosen_values(design))

    def verdict(self, converged: str | None) -> Verdict:
        if self.answer is None:
            advice = (
                "Some may be, so more runs are worth it."
                if self.bounds.optimistic
                else "Look at the limits and the bounds."
            )
            return Verdict(
                "poor", "No feasible design has been found.", f"None is yet sure to {self.requirement}. {advice}"
            )
        (name,), gap = self.problem.objectives, self._gap
        reason = (
            f"Its mean {name} is predicted to be {spell_interval(self._answer_means[name])}, "
            f"and the models allow a design that is {percent(gap)} better. {self.confirmation}."
        )
        if gap > max(self._target, 0.1):
            return Verdict("poor", "The best design is still rough: more runs are worth it.", reason)
        if gap > max(self._target, 0.01) or not (self.confirmation and self.enough_points):
            return Verdict("fair", "The best design is usable, and more runs would make it surer.", reason)
        return Verdict("good", "The best design is settled, and runs confirm it.", reason)

    @cached_property
    def confirmation(self) -> Confirmation:
        data, at_design = self.data, self._at_answer
        held_out = self.models.held_out([name for name in self.problem.needed_outputs if name in data.outputs])
        agrees = data.ran | (held_out.p_runs < 0.9)
        for name, mean in held_out.means.items():
            seen = data.pooled.outputs[name][data.point_index]
            # An error that is tiny beside the output's range is no surprise, however sure the model was.
            agrees &= ~(np.abs(seen - mean) > 3 * held_out.sds[name] + 1e-3 * np.nanstd(seen))
        points = data.count(at_design) > 0
        return Confirmation(
            int(points.sum()), int((points & (data.count(~agrees) == 0)).sum()), self.settings.reliability.confirming
        )

    @cached_property
    def _checked(self) -> tuple[Array | None, float]:
        """The answer, and the share that it costs more than the search's best, whose interval may reach too high."""
        too_few = len(self.data.pooled) < self.problem.space.dimension + 2 or not self.data.ran.any()
        if too_few or not self.bounds.cautious:
            return None, np.inf
        tried, bound = [self.bounds.cautious.design], self.designs.bound
        if not self.problem.space.scattered:
            return tried[0], 0.0
        sample = self.designs.sample(self.settings.reliability.stages[1], self.integral(tried[0]).mixture)
        aim = 0.97 * bound
        while len(tried) <= 4 and (found := self.bounds.refined(tried[-1], sample, aim)):
            tried.append(found.design)
            if (high := self.integral(found.design).found.high) <= bound:
                design = self._bisected(found.design, tried[1])
                return design, max(self.bounds.worse_by(design, tried[1]), 0.0)
            aim *= 0.97 * bound / high
        return None, np.inf

    def _bisected(self, safe: Array, cheap: Array) -> Array:
        """A design between these that is still safe. Where crashes are in doubt, a lower aim can overshoot by far."""
        for _ in range(3):
            middle = (safe + cheap) / 2
            if self.bounds.worse_by(safe, cheap) < self._target or not self.problem.space.allowed(middle[None])[0]:
                break
            safe, cheap = (middle, cheap) if self.integral(middle).found.high <= self.designs.bound else (safe, middle)
        return safe

    @property
    def _gap(self) -> float:
        return self.bounds.gap + self._checked[1]

    @property
    def _target(self) -> float:
        return self.problem.stop_at_error or CLOSE_ENOUGH

    @property
    def _converged(self) -> bool:
        return self.enough_points and self.bounds.gap <= self._target

    @cached_property
    def _answer_means(self) -> dict[str, Any]:
        return self._means(self.design_row(None))

    @cached_property
    def _at_answer(self) -> Mask:
        space, design = self.problem.space, self.design_row(None)
        scatter = np.abs(space.drawn(design, np.full(len(space.scattered), 6.0)) - design)
        within = np.abs(self.data.rows - design) <= np.where(space.discrete, 1e-9, NEAR + scatter)
        return np.asarray(within[:, self.designs.chosen].all(axis=1))

    @cached_property
    def _best(self) -> Best | None:
        if self.answer is None:
            return None
        point = self._chosen_values(self.answer)
        outputs = {name: mean.estimate for name, mean in self._answer_means.items()}
        nearest = int(gaps(self.designs.of(self.data.rows), self.answer[None]).argmin())
        return Best(nearest, point, outputs, int(self._at_answer.sum()), int(self.data.ran[self._at_answer].sum()))

    def _chosen_values(self, row: Array) -> Point:
        point = self.problem.space.decode(row[None])[0]
        return {name: value for name, value in point.items() if name not in self.unchosen}

    @cached_property
    def _targets(self) -> dict[bool, "Targets"]:
        return {}
