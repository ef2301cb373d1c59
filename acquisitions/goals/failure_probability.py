"""How likely a run is to crash or break a limit, when every input is uncertain."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shoalmap.acquisitions.design import gaps
from shoalmap.acquisitions.goals.uncertain import UncertainGoal
from shoalmap.acquisitions.reliability.words import spell_interval
from shoalmap.acquisitions.results import FailureProbability, Result, Verdict
from shoalmap.study.errors import StudyError
from shoalmap.study.units import counted
from shoalmap.study.words import number, percent
from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    from shoalmap.acquisitions.reliability.targets import Targets

SHARP, USABLE = 0.1, 0.5  # Half the interval, over the estimate.
NEGLIGIBLE = 1e-12


class FailureProbabilityGoal(UncertainGoal):
    name = "failure_probability"
    asked_by = "Give every input a distribution"

    @property
    def design_size(self) -> int:
        return (2 if self.problem.limits else 5) * self.problem.space.dimension + 2

    @property
    def found(self) -> FailureProbability:
        return self.failure_probability(None)

    def design_row(self, design: Mapping[str, Any] | None) -> Array:
        if design:
            raise StudyError("this study chooses no input, so it has no designs. Leave the design out.")
        return self.typical

    def targets(self, confirming: bool) -> "Targets":
        return self._targets

    def audit(self, taken: Array) -> Array:
        """One point in a few goes to the largest gap among the scenarios that would matter if they failed.

        That begins once the estimate is close, or at once if the study is of crashes and has seen none.
        """
        from scipy.special import ndtri

        settings, integral = self.settings.reliability, self.integral(self.typical)
        unguided = not self.problem.limits and self.data.ran.all()
        if len(taken) % settings.audit_every or not (unguided or self._rough_error <= settings.audit_below):
            return taken[:0]
        radius = -ndtri(np.clip(np.median(integral.rough[0]) * settings.audit_share, NEGLIGIBLE, 0.01))
        scores = self.models.random(16, len(taken)).standard_normal((256, len(self.problem.space.scattered)))
        scores *= radius / np.linalg.norm(scores, axis=1, keepdims=True)
        rows = integral.rows(scores)[integral.margins(scores).failing() < 0.5]
        return rows[np.argsort(-gaps(rows, taken))[:1]]

    def estimated_error(self) -> float | None:
        """Half the width of the interval, over the estimate."""
        return _error(self.found.estimate, self.found.low, self.found.high) if self._has_answer else None

    def result(self, run_ids: Sequence[int]) -> Result:
        if not self._has_answer:
            return Result(lines=["Failure probability: too few runs have finished to say"])
        found, bound = self.found, self.problem.max_failure
        described = self._describe(found, self._means(self.typical))
        lines = list(described.lines)
        if bound:
            word = "met" if found.high <= bound else "broken" if found.low > bound else "inside the interval"
            lines.insert(1, f"  max_failure ({bound:g}) is {word}")
        values = {**described.values, "estimated_error": self.estimated_error()}
        return Result(
            values,
            lines,
            f"failure probability {number(found.estimate, 3)} ({number(found.low, 2)} to {number(found.high, 2)})",
        )

    def stop_reason(self) -> str | None:
        target = self.problem.stop_at_error
        if not target or not self.enough_points or not self._has_answer:
            return None
        if self._rough_error > 1.5 * target:
            return None
        if (self.estimated_error() or 0.0) > target or not self.earlier.data.ran.any():
            return None
        before = float(np.median(self.earlier.integral(self.typical).rough[0]))
        if abs(before - self.found.estimate) > 2 * target * max(self.found.estimate, NEGLIGIBLE):
            return None
        return f"The failure probability is {spell_interval(self.found)}, which is within stop_at_error ({target:g})."

    def verdict(self, converged: str | None) -> Verdict:
        points = counted(len(self.data.pooled), "point")
        if (error := self.estimated_error()) is None:
            return Verdict("poor", "It is too early to say.", f"With {points}, any probability is a guess. Add runs.")
        target, reason = self.problem.stop_at_error, f"It is {spell_interval(self.found)}."
        if error > (target or USABLE):
            return Verdict("poor", "The failure probability is still rough: more runs are worth it.", reason)
        if not self.enough_points or self.data.met.all():
            doubt = f"it rests on only {points}" if not self.enough_points else "no run has failed"
            headline = "The failure probability looks settled, but more runs should confirm it."
            return Verdict("fair", headline, f"{reason} Take that with care: {doubt}.")
        reason += " The interval does not cover a way to fail that no run has come near."
        if error <= (target or SHARP):
            return Verdict("good", f"The failure probability is known to within {percent(error)}.", reason)
        return Verdict("fair", "The failure probability is usable, and more runs would narrow it.", reason)

    @property
    def _has_answer(self) -> bool:
        return len(self.data.pooled) >= self.problem.space.dimension + 2

    @property
    def _rough_error(self) -> float:
        """As `estimated_error`, but quicker, since it leaves out the doubt of sampling."""
        return _error(*np.quantile(self.integral(self.typical).rough[0], [0.5, 0.025, 0.975]))

    @cached_property
    def _targets(self) -> "Targets":
        """The crash model never rules out a crash in a likely scenario. So its known border is a second target."""
        from shoalmap.acquisitions.reliability.probability import capped_weights
        from shoalmap.acquisitions.reliability.targets import Targets, failure_targets

        integral = self.integral(self.typical)
        sample, margins = integral.sampled
        rows, random = integral.rows(sample.scores), self.models.random(17)
        measures = [sample.weights, *capped_weights(sample.weights, margins)[: self.modes.crashes]]
        width, count = self.settings.reliability.widening, self.settings.nodes // len(measures)
        return Targets.joined(
            [failure_targets(self.modes, rows, one, margins, width, count, 1.0, random) for one in measures]
        )


def _error(estimate: float, low: float, high: float) -> float:
    return (high - low) / (2 * max(estimate, NEGLIGIBLE))
