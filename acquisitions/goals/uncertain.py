"""What the goals with uncertain inputs share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from shoalmap.acquisitions.dataset import Dataset
from shoalmap.acquisitions.goals.goal import Goal
from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.reliability.words import spell_interval
from shoalmap.acquisitions.results import FailureProbability, Mean, Result
from shoalmap.acquisitions.sampling import Plan
from shoalmap.study.errors import StudyError
from shoalmap.study.words import number, spell_point
from shoalmap.surrogates.arrays import Array

# These load scikit-learn, which the first design does not need.
if TYPE_CHECKING:
    from shoalmap.acquisitions.reliability.margins import FailureModes
    from shoalmap.acquisitions.reliability.means import Average
    from shoalmap.acquisitions.reliability.probability import Integral
    from shoalmap.acquisitions.reliability.targets import Targets

MOST_MEANS = 8
"""Each output's mean costs a fit, so a result gives only the first few."""


class UncertainGoal(Goal):
    strategies: ClassVar = {"auto": "narrowing:NarrowAnswer", "sobol": "sobol:Sobol"}

    @abstractmethod
    def targets(self, confirming: bool) -> "Targets":
        """What the next runs should make surer."""

    @abstractmethod
    def design_row(self, design: Mapping[str, Any] | None) -> Array:
        """The row of a design that a user names, or by default of the goal's own."""

    def confirms(self, points: int) -> bool:
        """Whether the run that follows so many points must be at the answer's own design."""
        return False

    def audit(self, taken: Array) -> Array:
        """One row that looks for a failure that the models do not expect, if such a run is due. Otherwise none."""
        return taken[:0]

    @cached_property
    def modes(self) -> "FailureModes":
        from shoalmap.acquisitions.reliability.margins import FailureModes

        return FailureModes(self.models)

    @property
    def typical(self) -> Array:
        return self.problem.space.typical

    @property
    def failing_scores(self) -> dict[str, float]:
        """For each scattered input, its normal score at the most likely failing point of the goal's own design."""
        scores = self.integral(self.design_row(None)).likeliest
        return {} if scores is None else dict(zip(self.problem.space.scattered, scores.tolist(), strict=True))

    def integral(self, row: Array) -> "Integral":
        """Over the scenarios of a design, in the case that fails most."""
        from shoalmap.acquisitions.reliability.probability import Integral

        if (key := row.tobytes()) not in self._integrals:
            self._integrals[key] = Integral(self.models, self.modes, self._worst_case(row, None))
        return self._integrals[key]

    def failure_probability(self, design: Mapping[str, Any] | None) -> FailureProbability:
        if not self.problem.space.scattered:
            return super().failure_probability(design)
        if not len(self.data):
            raise StudyError("no run has finished yet, so there is nothing to estimate from.")
        return self.integral(self.design_row(design)).found

    def mean(self, name: str, design: Mapping[str, Any] | None) -> Mean:
        return self._mean(name, self.design_row(design))

    def plan_validation(self, count: int, random: np.random.Generator) -> Plan:
        """By default, of the failure probability and the means of the goal's own design."""
        from shoalmap.acquisitions.reliability.validation import plan_failures, with_claims

        integral = self.integral(self.design_row(None))
        averages = [self._average(name, integral.design) for name in self._averaged]
        sample = integral.mixture.sample(self.settings.reliability.design_sample, random)
        rows, found = integral.rows(sample.scores), integral.found
        plan = plan_failures(self.problem.space, self.modes, rows, sample.weights, count, random, averages)
        return with_claims(plan, subject="failure probability", stated=found.estimate, interval=(found.low, found.high))

    def score_validation(self, plan: Plan, fresh: Dataset) -> Result:
        from shoalmap.acquisitions.reliability.validation import score_failures

        return score_failures(plan, fresh)

    def _plan(self, rows: Array, weights: Array, subject: str, count: int, random: np.random.Generator) -> Plan:
        """A validation of the share of these weighted runs that fail."""
        from shoalmap.acquisitions.reliability.validation import plan_failures, with_claims

        return with_claims(plan_failures(self.problem.space, self.modes, rows, weights, count, random), subject=subject)

    @cached_property
    def earlier(self) -> Self:
        """The goal as it stood before the latest runs. A study stops only if they left its answer much the same."""
        first = self.data.take(np.arange(int(self.settings.settled_share * len(self.data))))
        return type(self)(Models(first, self.settings, {}))

    @property
    def enough_points(self) -> bool:
        """A few runs can miss a whole way to fail. A crash shows less than an output does, so it needs more."""
        exact = (self.problem.limits or self.problem.objectives) and self.data.ran.all()
        return len(self.data.pooled) >= 4 * self.problem.space.dimension + (16 if exact else 36)

    def _worst_case(self, row: Array, name: str | None) -> Array:
        """A design with its worst_case inputs where it fails most, or where the mean of an output is worst."""
        return row

    def _average(self, name: str, row: Array) -> "Average":
        from shoalmap.acquisitions.reliability.means import Average

        return Average(self.models, self.modes, name, row)

    def _mean(self, name: str, row: Array) -> Mean:
        return self._average(name, self._worst_case(row, name)).found

    def _means(self, row: Array) -> dict[str, Mean]:
        return {name: self._mean(name, row) for name in self._averaged}

    @property
    def _averaged(self) -> list[str]:
        """The outputs whose means a result gives: those that the study needs, then the first few others."""
        needed, given = self.problem.needed_outputs, self.data.outputs
        return [name for name in dict.fromkeys([*needed, *given]) if name in given][: max(MOST_MEANS, len(needed))]

    def _describe(self, found: FailureProbability | None, means: Mapping[str, Mean]) -> Result:
        """One design's failure probability and means."""
        values: dict[str, Any] = {"means": {name: asdict(mean) for name, mean in means.items()}}
        lines = []
        if found:
            values["failure_probability"] = asdict(found)
            lines.append(f"Failure probability: {spell_interval(found)}")
            if found.crashing:
                lines.append(f"  of which crashes: {number(found.crashing, 3)}")
            if found.point:
                lines.append(f"  most likely failing point: {spell_point(found.point)}")
        among = "" if self.data.ran.all() else ", among runs that finish"
        lines += [f"Mean of {name}{among}: {spell_interval(mean)}" for name, mean in means.items()]
        return Result(values, lines)

    @cached_property
    def _integrals(self) -> dict[bytes, "Integral"]:
        return {}
