"""The best design that ran and met its limits."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import ClassVar

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.designs import Designs
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.results import Best, Result, Verdict
from shoalmap.acquisitions.sampling import Plan, Strata
from shoalmap.study.errors import StudyError
from shoalmap.study.units import counted
from shoalmap.study.words import number, percent, spell_point
from shoalmap.surrogates.arrays import Array

STALLED = 1e-3


class OptimumGoal(Goal):
    name = "optimum"
    asked_by = "Add minimize or maximize"
    strategies: ClassVar = {
        "auto": "trust_region:Alternating",
        "trust_region": "trust_region:LocalSearches",
        "ego": "ego:Ego",
    }
    design_at_once = False

    @property
    def design_size(self) -> int:
        return 2 * self.problem.space.dimension + 2

    @cached_property
    def _designs(self) -> Designs:
        return Designs(self.models)

    @cached_property
    def _costs(self) -> Array:
        """Of each point that may be the best, and NaN for the rest."""
        return np.where(self._designs.contenders, self._designs.judged.costs[:, 0], np.nan)

    def best(self) -> Best | None:
        return self._designs[np.nanargmin(self._costs)] if self._designs.contenders.any() else None

    def plan_validation(self, count: int, random: np.random.Generator) -> Plan:
        """The best design again and again, with new seeds."""
        if not (best := self.best()):
            raise StudyError("there is no best design to test: no run has met every limit. Use `run` first.")
        claimed = {name: best.outputs[name] for name in (*self.problem.objectives, *self.problem.limits)}
        return Plan([best.point] * count, [0] * count, [1.0], {"outputs": claimed})

    def score_validation(self, plan: Plan, fresh: Dataset) -> Result:
        from scipy.special import stdtrit

        held = Strata(plan, fresh.met).interval(lambda rates: rates[..., 0])
        lines, outputs = [f"the best design was feasible in {fresh.met.sum()} of {len(fresh)}, or {held}"], {}
        for name, claimed in plan.claims["outputs"].items() if fresh.ran.sum() > 1 else ():
            values = fresh.outputs[name][fresh.ran]
            mean, reach = values.mean(), stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
            found = outputs[name] = {"estimate": float(mean), "low": float(mean - reach), "high": float(mean + reach)}
            middle, low, high = (number(one, 5) for one in found.values())
            lines.append(f"{name} = {middle} (95% interval {low} to {high}); {number(claimed, 5)} was stated")
        return Result({"feasible_share": asdict(held), "outputs": outputs}, lines)

    def best_so_far(self) -> Array:
        """After each run, the objective of the best point so far. NaN before the first."""
        (direction,) = self.problem.objectives.values()
        return direction * np.fmin.accumulate(self._costs[self.data.point_index])

    def result(self, run_ids: Sequence[int]) -> Result:
        if not (best := self.best()):
            return Result(lines=["Best design: none yet has run and met its limits"])
        run, (name,) = run_ids[best.index], self.problem.objectives
        seeds = f" ({best.successes} of {best.runs} seeds succeeded)" if best.runs > 1 else ""
        lines = [f"Best design: run {run}{seeds}", *(f"  {spell_point(one, 7)}" for one in (best.point, best.outputs))]
        if errors := best.estimated:
            lines.append(f"  Noisy, so these are the models' estimates, with standard errors: {spell_point(errors, 2)}")
        return Result({"best": best.as_json(run_ids)}, lines, f"best: run {run}, {name} = {number(best.outputs[name])}")

    def verdict(self, converged: str | None) -> Verdict:
        if not self.best():
            return self._nothing_feasible()
        if converged:
            return Verdict(
                "good", "The search has converged.", f"{converged} A better design may lie in another region."
            )
        best, recent = self.best_so_far(), max(len(self.data) // 4, 1)
        before, now = float(best[max(len(best) - recent - 1, 0)]), float(best[-1])
        name, lately = self.problem.objective, f"the last {counted(recent, 'run')}"
        if len(self.data.pooled) < 4 * (self.problem.space.dimension + 1) or np.isnan(before):
            headline = "The search has only begun: more runs are worth it."
            return Verdict("poor", headline, f"The best {name} is a first find.")
        if abs(now - before) > STALLED * abs(before):
            reason = f"In {lately}, the best {name} went from {number(before)} to {number(now)}."
            return Verdict("fair", "The design is still improving: more runs are worth it.", reason)
        reason = f"In {lately}, the best {name} moved by less than {percent(STALLED)}. That does not prove it the best."
        return Verdict("good", "The search has levelled off.", reason)
