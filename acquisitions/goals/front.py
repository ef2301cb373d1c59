"""The trade-off between several objectives: the feasible designs that no other beats in all of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from shoalmap.acquisitions.designs import Designs
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.pareto import extent, hypervolume, non_dominated
from shoalmap.acquisitions.results import Best, Result, Verdict
from shoalmap.study.units import counted
from shoalmap.study.words import digits_for, number, percent
from shoalmap.surrogates.arrays import Array, Indices, Mask, spread

LISTED = 12
"""Designs that `status` shows."""
STALLED = 0.01
REFERENCE = 1.1


class FrontGoal(Goal):
    name = "front"
    asked_by = "List two to four outputs under minimize and maximize"
    strategies: ClassVar = {"auto": "hypervolume:HypervolumeSearch", "hypervolume": "hypervolume:HypervolumeSearch"}

    @property
    def design_size(self) -> int:
        """Enough for a trend. Random runs seldom lie on the front, so the search begins early."""
        return self.problem.space.dimension + 2

    @cached_property
    def designs(self) -> Designs:
        return Designs(self.models)

    @cached_property
    def _contenders(self) -> Mask:
        """An estimate may take a design off the front, but never excuses a broken limit."""
        return self.designs.contenders & self.data.pooled.feasible

    @cached_property
    def points(self) -> Indices:
        """The front, as rows of the pooled runs, from the best in the first objective to the worst."""
        contenders = np.flatnonzero(self._contenders)
        return contenders[non_dominated(self.designs.judged.costs[contenders])]

    def front(self) -> list[Best]:
        return [self.designs[point] for point in self.points]

    def progress(self, counts: Sequence[int]) -> Array:
        """The hypervolume after so many runs, as a share of today's. There is a front."""
        costs = self.designs.judged.costs[self._contenders]
        first_runs = np.unique(self.data.point_index, return_index=True)[1][self._contenders]
        least, span = extent(costs)
        shares, reference = (costs - least) / span, np.full(len(span), REFERENCE)
        volumes = [hypervolume(shares[first_runs < count], reference) for count in counts]
        return np.array(volumes) / hypervolume(shares, reference)

    def result(self, run_ids: Sequence[int]) -> Result:
        if not (front := self.front()):
            return Result({"front": []}, ["Front: no design yet has run and met its limits"])
        size = counted(len(front), "design")
        lines = [f"Front: {size} that no other run beats in every objective", *self._table(front, run_ids)]
        if len(front) > LISTED:
            lines.append(f"  These are {LISTED} of them. `export --front` writes all.")
        if noisy := front[0].estimated:
            lines.append(f"  Noisy, so these are the models' estimates: {', '.join(noisy)}")
        return Result({"front": [design.as_json(run_ids) for design in front]}, lines, f"front: {size}")

    def verdict(self, converged: str | None) -> Verdict:
        if not len(self.points):
            return self._nothing_feasible()
        recent = max(len(self.data) // 4, 1)
        (before,) = self.progress([len(self.data) - recent])
        reason = (
            f"The last {counted(recent, 'run')} found {percent(max(1 - before, 0))} of the hypervolume, "
            "which is the range of outcomes that the front's designs beat."
        )
        if len(self.data.pooled) < 4 * (self.problem.space.dimension + 1) or not before:
            return Verdict("poor", "The search has only begun: more runs are worth it.", reason)
        if 1 - before > STALLED:
            return Verdict("fair", "The front is still improving: more runs are worth it.", reason)
        return Verdict("good", "The front has levelled off.", f"{reason} Better designs may lie in another region.")

    def _table(self, front: list[Best], run_ids: Sequence[int]) -> list[str]:
        shown = [front[at] for at in spread(len(front), LISTED)]
        columns = [["run", *(str(run_ids[design.index]) for design in shown)]]
        for name in self.problem.objectives:
            values = [design.outputs[name] for design in shown]
            digits = 1 + digits_for(min(values), max(values))
            columns.append([name, *(number(value, digits) for value in values)])
        columns += [[name, *(number(design.point[name]) for design in shown)] for name in self.problem.space.columns]
        if any(design.runs > 1 for design in shown):
            columns.append(["succeeded", *(f"{design.successes} of {design.runs}" for design in shown)])
        padded = [[cell.rjust(2 + max(map(len, column))) for cell in column] for column in columns]
        return ["".join(row) for row in zip(*padded, strict=True)]
