"""What the goals share in which some inputs are chosen and others are not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shoalmap.acquisitions.design import farthest
from shoalmap.acquisitions.goals.uncertain import UncertainGoal
from shoalmap.acquisitions.sampling import Plan
from shoalmap.study.errors import StudyError
from shoalmap.study.space.inputs import Point
from shoalmap.surrogates.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from shoalmap.acquisitions.predictions import Points
    from shoalmap.acquisitions.reliability.designs import Designs, Judged
    from shoalmap.acquisitions.reliability.targets import Targets


class RobustGoal(UncertainGoal):
    @property
    def design_size(self) -> int:
        return (3 if self.problem.limits else 5) * self.problem.space.dimension + 2

    @cached_property
    def designs(self) -> "Designs":
        from shoalmap.acquisitions.reliability.designs import Designs

        return Designs(self.models, self.modes)

    @property
    def requirement(self) -> str:
        """What a feasible design does, in words."""
        worst = [name for name, spec in self.problem.inputs.items() if spec.worst_case]
        chance = f"keep to a failure probability of {bound:g}" if (bound := self.problem.max_failure) else "hold"
        return chance + (f" at every value of {' and '.join(worst)}" if worst else "")

    def design_row(self, design: Mapping[str, Any] | None) -> Array:
        space, inputs = self.problem.space, self.problem.inputs
        if not hasattr(design, "keys") or design is None:
            raise StudyError(f"name a design, as a dict with a value for {', '.join(self.problem.chosen)}.")
        if unchosen := [name for name in design.keys() & inputs.keys() if not inputs[name].chosen]:
            raise StudyError(f"'{min(unchosen)}' is not chosen, so it is no part of a design. Leave it out.")
        return space.encode([space.accept(self.unchosen | dict(design))])[0]

    @cached_property
    def unchosen(self) -> Point:
        """A typical value of each input that is not chosen."""
        point = self.problem.space.decode(self.typical[None])[0]
        return {name: value for name, value in point.items() if not self.problem.inputs[name].chosen}

    def predict(self, points: "Points", confidence: float | None, outputs: Sequence[str]) -> "pd.DataFrame":
        from shoalmap.acquisitions.reliability.predictions import design_predictions

        return design_predictions(self, points, confidence, outputs)

    def safe_rows(self, count: int, confidence: float) -> Array:
        from scipy.special import ndtr

        if not len(self.data):
            return self.data.rows
        rows = self.designs.spread(2 ** max(8, (4 * count).bit_length()))
        return farthest(rows[ndtr(self.designs.chances(rows)[1]) >= confidence], rows[:0], count)

    @cached_property
    def safest(self) -> Array:
        """Of some designs spread evenly, the one furthest from failing too often."""
        rows = self.designs.spread(64)
        return rows[self.designs.outline(rows)[1].argmax()]

    def _plan_at(self, rows: Array, subject: str, count: int, random: np.random.Generator) -> Plan:
        """A validation of the failure probability of these designs together, each in its worst case."""
        sample = self.designs.sample(self.settings.reliability.stages[0])
        worst = np.array([self._worst_case(row, None) for row in rows])
        runs = self.problem.space.drawn(worst[:, None], sample.scores).reshape(-1, rows.shape[1])
        return self._plan(runs, np.tile(sample.weights, len(rows)), subject, count, random)

    def _judge(self, rows: Array) -> "Judged":
        """On the small sample that steers the runs."""
        return self.designs.judge(rows, self.designs.sample(self.settings.reliability.steering))

    def _design_targets(self, design: Array, count: int, stake: float, random: np.random.Generator) -> "Targets":
        """The design's failure probability, in the cases that may be its worst.

        It is linearised where the models' errors would just tip the design over the bound. Linearised at their best
        guess, it would send runs to the likeliest scenarios, and not to those in the tail that decide the design.
        """
        from scipy.special import log_ndtr

        from shoalmap.acquisitions.reliability.margins import Margins
        from shoalmap.acquisitions.reliability.targets import failure_targets

        judged = self._judge(design[None])
        sureness = judged.sureness(self.designs.bound)[0]
        logs = log_ndtr(-sureness / max(abs(sureness.min()), 1.5))
        weights = np.exp(logs - logs.max())[:, None] * judged.sample.weights
        rows = self.designs.rows(design[None], judged.sample.scores).reshape(weights.size, -1)
        tipped = replace(judged.margins, excess=judged.margins.excess + sureness.min() * judged.margins.sd)
        flat = Margins(*(part.reshape(-1, weights.size) for part in tipped.parts))
        width = self.settings.reliability.deciding
        return failure_targets(self.modes, rows, weights.ravel(), flat, width, count, stake, random)

    def _worst_case(self, row: Array, name: str | None) -> Array:
        designs, cases = self.designs, self.designs.in_cases(row[None])[0]
        if len(cases) == 1:
            return row
        if name:
            return cases[(designs.worse(name) * designs.means(name, row[None], 256)[0][0]).argmax()]
        judged = designs.judge(row[None], designs.sample(self.settings.reliability.stages[0]))
        return cases[np.lexsort([judged.margins.excess.max(axis=0)[0].mean(axis=1), judged.failing()[0]])[-1]]
