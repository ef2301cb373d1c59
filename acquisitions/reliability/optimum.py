"""The best design if the models err for the worse, and if they err for the better. Runs close the gap between them."""

from functools import cached_property

import numpy as np

from shoalmap.acquisitions.reliability.designs import Designs
from shoalmap.acquisitions.reliability.importance import Sample
from shoalmap.acquisitions.reliability.means import plain_scores
from shoalmap.acquisitions.reliability.search import Found, Search
from shoalmap.acquisitions.reliability.targets import Targets
from shoalmap.surrogates.arrays import Array, distinct
from shoalmap.surrogates.conditions import Within

DOUBT = 2.0
"""Deviations to each side, for a 95% interval."""
_APART = 0.25  # Local searches start at least this far from each other.


class Outlook:
    def __init__(self, designs: Designs) -> None:
        self._designs, self._models = designs, designs.models
        sample, space = designs.sample(designs.settings.steering), designs.space
        self._searches = {doubt: Search(designs, sample, designs.bound, doubt) for doubt in (-DOUBT, DOUBT)}
        latest = designs.of(self._models.data.pooled.rows[-32:])
        self._pool = distinct(
            np.vstack([designs.spread(designs.settings.designs // 2), latest[space.allowed(latest)]])
        )[0]
        self._sureness = designs.judge(self._pool, sample).sureness(designs.bound).min(axis=1)
        self._costs, self._sds = Search(designs, sample, designs.bound, 0.0).costs(self._pool)
        self._scale = float(self._costs.std() or np.abs(self._costs).max() or 1.0)

    @cached_property
    def hopes(self) -> list[Found]:
        """The best designs that may be feasible, each in its own part of the space, the best first."""
        return self._search(-DOUBT, self._starts(-DOUBT))

    @cached_property
    def safe(self) -> Found | None:
        """The best design that is sure to be feasible, by its pessimistic cost."""
        starts = self._starts(DOUBT)[:1]
        starts += [hope.design for hope in self.hopes[:1]]
        return next(iter(self._search(DOUBT, starts)), None)

    @property
    def gap(self) -> float:
        """Between the two, as a share of the best cost. Near a cost of 0, a tenth of the costs' spread stands in."""
        if not self.safe:
            return np.inf
        hope = min(found.cost for found in (self.safe, *self.hopes))
        return (self.safe.cost - hope) / max(abs(self.safe.cost), 0.1 * self._scale)

    def polished(self, design: Array, sample: Sample, bound: float) -> Found | None:
        return Search(self._designs, sample, bound, DOUBT).from_design(design, self._scale)

    def stakes(self) -> list[tuple[Array, float, float]]:
        """Designs, the safe one first, with what is at stake in the doubt of each one's feasibility and of its cost."""
        least = 1e-9 * self._scale
        if not self.safe:
            likeliest = [(row, self._scale, least) for row in self._pool[np.argsort(-self._sureness)[:3]]]
            return likeliest + [(hope.design, self._scale, least) for hope in self.hopes[:1]]
        mean = self.safe.cost - DOUBT * self.safe.sd
        hopes = [
            (hope.design, max(mean - hope.cost - DOUBT * hope.sd, 0.0) + least, DOUBT * hope.sd + least)
            for hope in self.hopes
            if hope.cost < mean
        ]
        return [
            (self.safe.design, max([least, *(stake / 2 for _, stake, _ in hopes)]), DOUBT * self.safe.sd + least),
            *hopes,
        ]

    def cost_targets(self, design: Array, stake: float) -> Targets:
        """The design's mean cost, in the cases that may be its worst."""
        designs, ((name, factor),) = self._designs, self._models.problem.objectives.items()
        mean, sd = designs.means(name, design[None], 32)
        worst = np.argsort(-(factor * mean + DOUBT * sd)[0])[:2]
        rows = designs.rows(design[None], plain_scores(self._models, 32))[0, worst].reshape(-1, len(design))
        sds = self._models.regressor(name).predict(rows, return_std=True)[1]
        return Targets(rows, {self._objective: (sds / (sds.sum() + 1e-300))[None]}, np.array([stake]))

    @cached_property
    def _objective(self) -> Within:
        """The objective as a limit at the best cost, which gives it the same joint posterior as any other."""
        ((name, factor),) = self._models.problem.objectives.items()
        level = factor * (self.safe.cost if self.safe else float(np.median(self._costs)))
        return Within(self._models.regressor(name), -np.inf, level, self._models.problem.replicates)

    def _starts(self, doubt: float) -> list[Array]:
        """The best of the pool, and the best that is far from it. Where none is feasible, the nearest to being so."""
        order = np.lexsort([self._costs + doubt * self._sds, np.maximum(doubt - self._sureness, 0.0)])
        rows = self._pool[order]
        far = np.flatnonzero(np.linalg.norm(rows - rows[0], axis=1) > _APART)
        return [rows[0], *rows[far[:1]]]

    def _search(self, doubt: float, starts: list[Array]) -> list[Found]:
        found = (self._searches[doubt].from_design(start, self._scale) for start in starts)
        return sorted(filter(None, found), key=lambda one: one.cost)
